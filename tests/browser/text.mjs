// One run has the argument, which looks like markup, for every text that a user can give.
import assert from "node:assert/strict";
import { DESKTOP, PHONE, argument, seen, visit } from "./page.mjs";

await visit([DESKTOP, PHONE], async (page, _, faults) => {
  for (const menu of ["pipeline", "project", "user", "branch"]) await page.selectOption(`[name=${menu}]`, { label: argument });
  await page.reload();
  await page.click("#pin");
  await page.click("#errors summary");
  await page.click("#latest summary");
  await page.waitForSelector("#errors .check");
  for (const part of ["#pinned", "#steps", "#failing", "#errors", "#checks", "#by-user", "#latest pre", "#latest .reason"]) {
    assert((await seen(page, part)).includes(argument), part);
  }
  await page.click("#errors a");
  assert((await seen(page, "dialog")).includes(argument));
  assert.equal(await page.locator("img, [onerror]").count(), 0);
  assert.equal(await page.locator("script").count(), 2);
  assert.deepEqual(faults, []);

  // Were markup ever to get through, the page's policy would let it neither run nor load anything.
  const refused = await page.evaluate(() => {
    const directives = [];
    document.body.append(Object.assign(document.createElement("script"), { textContent: "document.title = 'ran'" }));
    new Image().src = "missing.png";
    return new Promise((resolve) =>
      document.addEventListener("securitypolicyviolation", (event) => {
        if (directives.push(event.effectiveDirective) === 2) resolve(directives.sort());
      }),
    );
  });
  assert.deepEqual(refused, ["img-src", "script-src-elem"]);
  assert.equal(await page.title(), "Pipeline report");
  // The browser reports those refusals in its own time.
  page.removeAllListeners("console").removeAllListeners("request");
  faults.length = 0;
});
