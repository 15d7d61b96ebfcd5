// Opens a report in headless Chromium. tests/cli/query/report_in_browser.rs makes the reports and runs the scripts.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

export const DESKTOP = { viewport: { width: 1280, height: 900 }, colorScheme: "light" };
export const PHONE = { viewport: { width: 390, height: 844 }, colorScheme: "dark", hasTouch: true };
export const argument = JSON.parse(process.argv[3]);

const address = pathToFileURL(process.argv[2]).href;
const onPath = process.env.PATH.split(delimiter).map((directory) => join(directory, "chromium"));
const executablePath = process.env.PIPELINE_TEST_BROWSER ?? onPath.find(existsSync);
assert(executablePath, "put chromium on the PATH, or name a browser in PIPELINE_TEST_BROWSER");

/** Visits the report once with each of these settings. Any console message, dialog or request is a failure. */
export async function visit(screens, read) {
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    for (const screen of screens) {
      const page = await browser.newPage(screen);
      const faults = [];
      page.setDefaultTimeout(120_000);
      page.on("console", (message) => faults.push(message.text()));
      page.on("pageerror", (error) => faults.push(error.stack));
      page.on("dialog", (dialog) => dialog.dismiss(faults.push("a dialog")));
      page.on("request", (request) => request.url().split("#")[0] === address || faults.push(request.url()));
      await page.goto(address);
      await read(page, screen, faults);
      await assertFits(page);
      assert.deepEqual(faults, []);
      await page.close();
    }
  } finally {
    await browser.close();
  }
}

/** Nothing scrolls sideways or lies beyond the edge, and no text is under 12 px. */
export async function assertFits(page) {
  const misfits = await page.evaluate(() => {
    const width = document.documentElement.clientWidth;
    const isSeen = (element) => element.checkVisibility() && !element.closest(".visually-hidden");
    const isMisfit = (element) => {
      const style = getComputedStyle(element);
      const scrolls = /auto|scroll/.test(style.overflowX) && element.scrollWidth > element.clientWidth;
      return scrolls || element.getBoundingClientRect().right > width + 0.5 || parseFloat(style.fontSize) < 12;
    };
    const found = [...document.querySelectorAll("body *")].filter(isSeen).filter(isMisfit);
    if (document.documentElement.scrollWidth > width) found.push(document.documentElement);
    return found.slice(0, 3).map((element) => element.outerHTML.slice(0, 200));
  });
  assert.deepEqual(misfits, []);
}

/** The text that a reader sees there. */
export const seen = (page, selector) => page.locator(selector).first().innerText();
