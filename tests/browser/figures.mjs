// Prints the figures that the page shows for each set of choices, or null where it says that no run matches.
import assert from "node:assert/strict";
import { DESKTOP, PHONE, argument, visit } from "./page.mjs";

function figures() {
  const all = (selector, within = document) => [...within.querySelectorAll(selector)];
  const text = (selector, within = document) => within.querySelector(selector)?.textContent;
  const isShown = (selector) => document.querySelector(selector).checkVisibility();
  if (!isShown("#view")) return isShown("#nothing") ? null : "an empty page";

  const name = (row) => row.cells[0].textContent.replace(/ (regressed|improved|flaky)\b/, "");
  const cells = (row, count) => all("td[data-label]", row).slice(0, count).map((cell) => cell.textContent);
  const table = (id, count) => Object.fromEntries(all(`${id} tbody tr`).map((row) => [name(row), cells(row, count)]));
  const change = (row) => [text("b", row), [text(".badge", row), text("dd", row)]];
  const chosen = all("#menus option:checked[data-flag]");
  const missing = isShown("#wider") ? text("[data-slot=missing]").split(" or ") : [];
  const flags = (options) => options.map((option) => option.dataset.flag).join(" ");
  return {
    chosen: flags(chosen),
    covered: flags(chosen.filter((option) => !missing.includes(option.parentNode.name))),
    advice: text("#wider code"),
    runs: text("[data-figure=runs]"),
    ended: text("[data-figure=success] + small"),
    of_u1: table("#by-user", 1).u1?.[0] ?? "0",
    // A step that has a cost and no duration has no row in `durations`.
    steps: Object.fromEntries(Object.entries(table("#steps", 6)).filter(([, cells]) => cells[1] !== "0")),
    failing: table("#failing", 4),
    checks: table("#checks", 4),
    changes: Object.fromEntries(all(".change").map(change)),
    latest: all("#latest .run > summary code").map((id) => id.textContent),
    count: text("#latest .count"),
  };
}

const byScreen = [];
await visit([DESKTOP, PHONE], async (page) => {
  const pages = [];
  for (const choices of argument) {
    if (await page.isEnabled("#clear")) await page.click("#clear");
    for (const [menu, label] of Object.entries(choices)) await page.selectOption(`[name=${menu}]`, { label });
    pages.push(await page.evaluate(figures));
  }
  byScreen.push(pages);
});
assert.deepEqual(byScreen[0], byScreen[1]);
console.log(JSON.stringify(byScreen[0]));
