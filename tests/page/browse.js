// Opens a report's page, offline, and uses it as a reader would.
//
//   node browse.js SCENE FILE
"use strict";

const assert = require("node:assert/strict");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

const textOf = (page, selector) => page.locator(selector).first().innerText();
const dataOf = (page) => page.evaluate(() => JSON.parse(document.getElementById("data").textContent));

async function column(page, heading) {
  const headings = await page.locator("#transfers th").allTextContents();
  return page.locator(`#transfers td:nth-child(${headings.indexOf(heading) + 1})`).allTextContents();
}

// How many of a canvas's pixels have a colour, and are not grey.
function coloured(page, section) {
  return page.locator(`${section} canvas`).evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, at) => at % 4 === 0 && Math.abs(red - data[at + 1]) > 40).length;
  });
}

async function assertDrawn(page) {
  for (const section of ["#matrix", "#sizes", "#timeline"]) assert.ok((await coloured(page, section)) > 20, section);
  assert.ok(await page.locator("#machine img").evaluate((image) => image.decode().then(() => image.naturalWidth > 500)));
}

async function boxOf(page, selector) {
  await page.locator(selector).scrollIntoViewIfNeeded();
  return page.locator(selector).boundingBox();
}

const scenes = {
  async watched(page) {
    assert.match(await textOf(page, "#notes"), /gpupath watched/);
    assert.match(await textOf(page, "#findings"), /No findings/);
    assert.deepEqual(new Set(await column(page, "Path")), new Set(["peer"]));
    assert.deepEqual(new Set(await column(page, "Why")), new Set(["mpi_ipc"]));
    await assertDrawn(page);
  },

  async small(page) {
    const data = await dataOf(page);
    const all = `of ${data.transfers.count}`;
    assert.match(await textOf(page, "#notes"), /simulated/);
    assert.match(await textOf(page, "#findings"), /fallback: cuIpcOpenMemHandle failed[^]*Where: rank[^]*Fix: let each rank/);
    assert.match(await textOf(page, "#paths"), /^Paths\s+NVLink carried/);
    assert.match(data.machines[0].svg, /MiB on NVLink, .* on PCIe/);
    await assertDrawn(page);

    const map = await boxOf(page, "#matrix canvas");
    await page.mouse.move(map.x + 52 + 135, map.y + 34 + 45);
    assert.match(await textOf(page, "#tip"), /^rank 0 to rank 1\n/);

    const head = (name) => page.locator("#transfers th button", { hasText: name }).click();
    await head("Rank");
    assert.equal((await column(page, "Rank"))[0], "3");
    await head("Rank");
    assert.equal((await column(page, "Rank"))[0], "0");
    await head("Bytes");
    assert.match((await column(page, "Bytes"))[0], /MiB/);
    await page.locator("#transfers button", { hasText: "Next" }).click();
    assert.equal(await textOf(page, "#transfers .position"), `26-50 ${all}`);

    await page.fill("#rank", "1");
    await page.selectOption("#path", "peer");
    assert.deepEqual(new Set([...(await column(page, "Rank")), ...(await column(page, "Path"))]), new Set(["1", "peer"]));
    await page.fill("#words", "ipc_open");
    assert.equal(await textOf(page, "#transfers .position"), "No row matches.");
    await page.selectOption("#path", "");
    assert.deepEqual(new Set(await column(page, "Why")), new Set(["ipc_open_failed"]));
    await page.fill("#words", "");
    await page.fill("#rank", "");

    const line = await boxOf(page, "#timeline canvas");
    await page.mouse.move(line.x + 56, line.y + 10);
    await page.mouse.down();
    await page.mouse.move(line.x + 160, line.y + 10);
    await page.mouse.up();
    assert.ok(!(await textOf(page, "#transfers .position")).endsWith(all));
    await page.locator("#timeline button").click();
    assert.equal(await textOf(page, "#transfers .position"), `1-25 ${all}`);

    await page.setViewportSize({ width: 400, height: 800 });
    await page.waitForFunction(() => document.documentElement.scrollWidth <= innerWidth);
  },

  async names(page) {
    assert.deepEqual(await column(page, "Comm"), [process.env.COMM_NAME, process.env.COMM_NAME]);
    assert.equal(await textOf(page, "#node option"), process.env.GPUPATH_NODE);
    assert.ok((await textOf(page, "#sites td")).startsWith('<b onclick="x">&amp;+0x'));
    assert.equal(await page.locator("img").count(), 1);
    assert.equal(await page.evaluate(() => window.hurt), undefined);
  },

  async large(page) {
    const session = await page.context().newCDPSession(page);
    await session.send("Performance.enable", { timeDomain: "threadTicks" });
    await page.reload();
    const { metrics } = await session.send("Performance.getMetrics");
    const seconds = metrics.find(({ name }) => name === "TaskDuration").value;
    assert.ok(seconds > 0 && seconds < 2, `${seconds} s of CPU`);
    assert.match(await textOf(page, "#findings"), /No findings/);
    assert.match(await textOf(page, "#transfers"), /holds [\d,]+ of the 1,000,000 transfers/);
    assert.match(await textOf(page, "#matrix"), /A row or column is 8 ranks/);
    assert.match(await textOf(page, "#machine"), /The busiest of 125 nodes/);
    await assertDrawn(page);
  },

  async old(page) {
    assert.match(await textOf(page, "#machine"), /describe no machine/);
    assert.ok((await coloured(page, "#timeline")) > 20);
  },

  async hung(page) {
    assert.match(await textOf(page, "#pending"), /waits for the next: 0, 1, 0[^]*has posted no receive for it/);
  },

  async empty(page) {
    assert.match(await textOf(page, "#matrix"), /No messages were delivered/);
  },
};

async function main(scene, file) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, offline: true });
    const url = pathToFileURL(file).href;
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => faults.push(message.text()));
    page.on("request", (request) => request.url() === url || request.url().startsWith("data:") || faults.push(request.url()));
    await page.goto(url);
    assert.deepEqual(faults, []);
    if (process.env.PAGE_PICTURES) await page.screenshot({ path: `${process.env.PAGE_PICTURES}/${scene}.png`, fullPage: true });
    await scenes[scene](page);
    assert.deepEqual(faults, []);
  } finally {
    await browser.close();
  }
}

main(...process.argv.slice(2)).catch((error) => {
  console.error(error);
  process.exitCode = 1;
});
