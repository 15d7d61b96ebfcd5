// Sixty runs of two users. One, which is not among the latest 25, failed with a long message and a check's output.
import assert from "node:assert/strict";
import { DESKTOP, PHONE, assertFits, seen, visit } from "./page.mjs";

const RUNS = "[data-figure=runs]";

/** Presses Tab until the focus is on such an element. */
async function tabTo(page, selector) {
  for (let presses = 0; presses < 80; presses++) {
    await page.keyboard.press("Tab");
    if (await page.evaluate((wanted) => document.activeElement.matches(wanted), selector)) return;
  }
  assert.fail(`the keyboard does not reach ${selector}`);
}

async function byKeyboard(page) {
  const press = (key) => page.keyboard.press(key);
  await tabTo(page, "[name=user]");
  await press("ArrowDown");
  assert.equal(await seen(page, RUNS), "30");

  await tabTo(page, ".plot");
  await press("Home");
  assert.match(await seen(page, ".readout"), /^2027-03-22.* · runs \d+ · succeeded/);
  await press("ArrowRight");
  assert.match(await seen(page, ".readout"), /^2027-03-29/);

  await tabTo(page, "#errors summary");
  await press("Enter");
  await page.waitForSelector("#errors .check");
  assert.match(await seen(page, "#errors"), /in ci \/ unbroken.*and its end.*expected 200/s);
  await tabTo(page, "#errors a");
  await press("Enter");
  assert.match(await seen(page, "dialog"), /build.*claimed.*and its end.*expected 200/s);
  await press("Escape");

  await tabTo(page, "#stuck summary");
  await press("Enter");
  assert.match(await seen(page, "#stuck"), /expected 200/);
  await tabTo(page, "#latest > button");
  assert.match(await seen(page, "#latest .count"), /^25 of 30 runs/);
  await press("Enter");
  assert.match(await seen(page, "#latest .count"), /^30 runs/);
}

async function byTouch(page) {
  assert(await page.isVisible("#latest .status"));
  await page.tap(".plot", { position: { x: 3, y: 50 } });
  assert.match(await seen(page, ".readout"), /^2027-03-22/);
  await page.tap("#periods summary");
  await page.tap("#errors summary");
  await page.tap("#stuck summary");
  await page.waitForSelector("#errors .check");
  await assertFits(page);
  await page.tap("#errors a");
  assert.match(await seen(page, "dialog"), /expected 200/);
  await assertFits(page);
  await page.tap("dialog > button");
  await page.tap("#by-user button");
  assert.equal(await seen(page, RUNS), "30");
}

async function comparing(page) {
  await page.click("#pin");
  await page.click("#clear");
  assert.equal(await seen(page, RUNS), "60\n30");
  assert.match(await seen(page, "#pinned"), /user user-\d@example.com/);
  await assertFits(page);
  await page.click("#pin");

  await page.selectOption("[name=branch]", { label: "main" });
  await page.click("#pin");
  await page.selectOption("[name=branch]", { label: "fix" });
  assert.equal(await seen(page, "#branches code"), "pipeline compare --branch fix --baseline-branch main");
  await page.click("#pin");
  await page.click("#clear");

  await page.click("[data-sort=cost]");
  assert.match(await seen(page, "#steps tbody th"), /build/);
  await page.fill("#search", "EXPECTED 200");
  assert.equal(await seen(page, "#latest .count"), "1 run");

  await page.goBack();
  await page.waitForSelector("[name=branch].chosen");
  await page.reload();
  assert.equal(await seen(page, RUNS), "19");
}

await visit([DESKTOP, PHONE], async (page, screen) => {
  await (screen.hasTouch ? byTouch : byKeyboard)(page);
  await comparing(page);
});

await visit([DESKTOP, PHONE].map((screen) => ({ ...screen, javaScriptEnabled: false })), async (page) => {
  assert.equal(await seen(page, RUNS), "60");
  assert.match(await seen(page, "#latest .count"), /^25 of 60 runs/);
  assert.equal(await page.locator("button:visible, select:visible, input:visible").count(), 0);
  await page.click("#periods summary");
  assert.match(await seen(page, "#periods"), /2027-03-22/);
  await page.click("#errors summary");
  assert.match(await seen(page, "#errors"), /and its end/);
  await page.click("#errors a");
  await page.click(":target summary");
  assert.match(await seen(page, ":target"), /expected 200/);
});
