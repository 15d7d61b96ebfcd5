// The argument is how many of the runs the file should hold, or null if there are none.
import assert from "node:assert/strict";
import { DESKTOP, PHONE, argument, seen, visit } from "./page.mjs";

await visit([DESKTOP, PHONE], async (page) => {
  if (argument === null) return assert.match(await seen(page, "main"), /There are no runs to report on/);
  assert((await seen(page, "#held")).includes(`${argument} runs`));
  assert.match(await seen(page, "#latest .count"), /^25 of 2,100 runs/);
  await page.fill("#search", "succeeded");
  assert.match(await seen(page, "#latest .count"), /^25 of 2,000 runs found in this file/);
});
