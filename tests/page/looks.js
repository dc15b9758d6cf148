// How a page looks: on the first screen, in the dark, on a phone and in print.
"use strict";

const assert = require("node:assert/strict");

const rgbOf = (page, selector, property) =>
  page.locator(selector).first().evaluate((node, name) => getComputedStyle(node)[name].match(/\d+/g).slice(0, 3).map(Number), property);

async function assertFirstScreen(reader) {
  const json = reader.json();
  for (const selector of ["[data-tile=ending]", "[data-tile=time]", "[data-tile=bytes]", "[data-tile=links]", ".finding"]) {
    const { y, height } = await reader.page.locator(selector).first().boundingBox();
    assert.ok(y + height <= 800, selector);
  }
  assert.deepEqual(await reader.page.locator("[data-tile=links] p").allTextContents(), [json.nvlink, json.gdr]);
  assert.equal(await reader.text("[data-tile=time] strong"), `${(100 * json.mpi_share).toFixed(1)}%`);
  assert.equal(await reader.text(".finding h3 a"), `1. ${json.findings[0].title}`);
}

// Each hue that a chart paints is in its legend, and the drawing of a node has none.
async function assertPlainWordsAndColours(reader) {
  assert.doesNotMatch(await reader.text("body"), /`|(?<![\d,.])1 (messages|ranks|transfers)\b|undefined|null|NaN/);
  const unexplained = await reader.page.locator(".chart:not(#overview)").evaluateAll((charts) => charts.flatMap((chart) =>
    [...chart.querySelectorAll(".paint, .curve")].map((part) => part.getAttribute("class").split(" ").at(-1))
      .filter((hue) => !chart.querySelector(`.legend .swatch.${hue}`))));
  assert.deepEqual(unexplained, []);
  const [red, green, blue] = await rgbOf(reader.page, ".machine .heavy", "stroke");
  assert.ok(Math.max(red, green, blue) - Math.min(red, green, blue) < 24);
}

const overflows = (page) => page.evaluate(() => document.documentElement.scrollWidth > innerWidth);

async function assertOtherMedia(reader, name) {
  const { page } = reader;
  await page.emulateMedia({ colorScheme: "dark" });
  assert.ok(Math.max(...(await rgbOf(page, "body", "backgroundColor"))) < 50);
  assert.ok(Math.min(...(await rgbOf(page, ".machine .name", "fill"))) > 200);
  await reader.picture(`${name}-dark`);

  // A4, less its margins.
  await page.emulateMedia({ media: "print" });
  await page.setViewportSize({ width: 718, height: 1000 });
  await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
  await page.waitForFunction(() => document.querySelector("#lanes svg").viewBox.baseVal.width <= 718);
  assert.deepEqual(await rgbOf(page, "body", "backgroundColor"), [255, 255, 255]);
  assert.ok(!(await overflows(page)));
  assert.ok(await page.locator("[data-table=links] table").isVisible());
  assert.ok(await page.locator("#heat .legend").isVisible());
  await reader.picture(`${name}-print`);
  await page.evaluate(() => dispatchEvent(new Event("afterprint")));

  await page.emulateMedia({ media: "screen", colorScheme: "light" });
  await page.setViewportSize({ width: 390, height: 800 });
  await page.waitForFunction(() => document.querySelector("#lanes svg").viewBox.baseVal.width <= 390);
  assert.ok(!(await overflows(page)));
  assert.ok(await page.locator(".machine svg").evaluate((svg) => svg.getBoundingClientRect().width >= svg.viewBox.baseVal.width));
  await reader.picture(`${name}-phone`);
}

module.exports = { assertFirstScreen, assertOtherMedia, assertPlainWordsAndColours };
