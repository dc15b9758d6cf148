// Opens a page, offline, and uses it as a reader would.
//
//   node browse.js SCENE FILE COMMAND...
"use strict";

const assert = require("node:assert/strict");
const { execFileSync } = require("node:child_process");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");
const { assertFirstScreen, assertOtherMedia, assertPlainWordsAndColours } = require("./looks");
const { assertClose, assertSameNumbers, assertSameUnderFilters, assertTable } = require("./numbers");
const { Reader } = require("./reader");

const ALL = Infinity;
const isDrawn = async (reader, selector) => (await reader.page.locator(selector).count()) > 0;

function listed(reader, ...options) {
  const lines = execFileSync(reader.command[0], [...reader.command.slice(1), "--transfers", "--json", ...options], { maxBuffer: 1 << 28 });
  return String(lines).split("\n").filter(Boolean).map((line) => JSON.parse(line));
}

async function followsClicks(reader) {
  const all = listed(reader);
  const number = reader.json().findings.findIndex((finding) => finding.reason_code === "ipc_open_failed");
  await reader.page.locator("#findings details").evaluateAll((folded) => folded.forEach((one) => (one.open = true)));
  await reader.click(`.finding:has-text("${number + 1}. fallback") h3 a`);
  assert.deepEqual(await reader.values("transfers", "reason_code", ALL), ["ipc_open_failed"]);
  assert.deepEqual(await reader.values("paths", "reason_code"), ["ipc_open_failed"]);
  assert.match(await reader.text("[data-table=pairs] tbody tr"), /cuIpcOpenMemHandle failed.*Fix: let each rank/);

  for (const op of ["send", "recv"]) {
    await reader.type(op);
    const [{ site }] = await reader.rows("sites");
    await reader.click("[data-table=sites] tbody a");
    const there = all.filter((row) => row.site === site && row.op === op);
    assert.equal(await reader.count("transfers"), there.length);
    assert.equal((await reader.rows("paths", ALL)).reduce((count, row) => count + Number(row.count), 0), there.length);
  }

  await reader.type("");
  await reader.page.mouse.move(...(await reader.point("#heat .ground", 3 / 8, 1 / 8)));
  assert.match(await reader.text("#heat .readout"), /^rank 0 to rank 1: /);
  await reader.after(async () => reader.page.mouse.click(...(await reader.point("#heat .ground", 3 / 8, 1 / 8))));
  assert.equal(await reader.filter(), "from 0 to 1");
  assert.equal(await reader.count("pairs"), 1);
  assert.equal(await reader.count("transfers"), all.filter((row) => `${row.op} ${row.rank} ${row.peer}`.match(/^(send 0 1|recv 1 0)$/)).length);
  assert.deepEqual(await reader.lanes(), ["rank 0", "rank 1"]);

  await reader.type("");
  await reader.click(".machine a[aria-label=GPU2]");
  assert.deepEqual(await reader.values("transfers", "rank", ALL), ["2"]);
  await reader.click("#sizes svg a");
  assert.equal((await reader.values("transfers", "path", ALL)).length, 1);
  await reader.type("");
  await reader.click("[data-table=paths] a:text-matches('^NV')");
  assert.match((await reader.values("transfers", "link", ALL)).join(), /^NV\d+$/);
}

async function keepsItsPlace(reader) {
  const { page } = reader;
  await reader.type("staged");
  const staged = await reader.count("transfers");
  await reader.click("[data-table=ranks] tbody a");
  const [url, narrower] = [page.url(), await reader.count("transfers")];
  assert.ok(narrower < staged);
  await reader.after(() => page.goBack());
  assert.deepEqual([await reader.filter(), await reader.count("transfers")], ["path staged", staged]);
  await page.goto("about:blank");
  await page.goBack();
  assert.deepEqual([await reader.filter(), await reader.count("transfers")], ["path staged", staged]);
  await page.goto(url);
  await page.reload();
  assert.equal(await reader.count("transfers"), narrower);
  await reader.click(".chip:has-text('rank')");
  assert.equal(await reader.count("transfers"), staged);
}

async function readsFilters(reader) {
  const all = listed(reader);
  const large = all.find((row) => row.bytes >= 2 ** 20 && row.bytes % 2 ** 20 === 0).bytes / 2 ** 20;
  for (const [words, holds] of [
    ["staged", (row) => row.path === "staged"], ["fallback", (row) => row.fallback], ["peer", (row) => row.path === "peer"],
    ["peer 1", (row) => row.peer === 1], ["ranks 2-4", (row) => row.rank >= 2], ["2,3", (row) => row.rank >= 2],
    ["ranks 0-1, 3", (row) => row.rank !== 2], ["--rank=1 --path peer,host", (row) => row.rank === 1 && ["peer", "host"].includes(row.path)],
    [`${large}M`, (row) => row.bytes === large << 20], [`${large} MiB`, (row) => row.bytes === large << 20],
    ["4 KiB-1 MiB", (row) => row.bytes >= 4096 && row.bytes <= 2 ** 20], ["recv", (row) => row.op === "recv"],
    ["send", (row) => row.op === "send"], [`host ${all[0].host}`, () => true],
    ["ALLREDUCE", (row) => row.call === "MPI_Allreduce"], ["NV*", (row) => row.link?.startsWith("NV")], ["world", (row) => row.comm === "world"],
  ]) {
    await reader.type(words);
    assert.ok(all.some(holds), words);
    assert.equal(await reader.count("transfers"), all.filter(holds).length, words);
  }
  const before = await reader.count("transfers");
  for (const [words, said] of [
    ["stagd", /"stagd" is nothing in this run/], ["rank 9", /whose last is 3/], ["rank 3-1", /rank takes ranks or ranges/], ["size", /size needs a value/],
    ["--path fast", /no path "fast"/], ["--colour red", /no filter --colour/], ['"open', /do not close/], ["constructor", /is nothing/],
  ]) {
    await reader.submit(words);
    assert.match(await reader.text("#mistake"), said);
    assert.equal(await reader.count("transfers"), before);
  }
}

async function sortsAndTurnsPages(reader) {
  await reader.type("");
  const sortBy = (key) => reader.page.locator(`[data-table=transfers] th[data-key=${key}] button`).click();
  await sortBy("rank");
  assert.equal((await reader.rows("transfers"))[0].rank, "3");
  await sortBy("rank");
  assert.equal((await reader.rows("transfers"))[0].rank, "0");
  await reader.page.locator("[data-table=transfers] button", { hasText: "Next" }).click();
  assert.match(await reader.text("[data-table=transfers] .position"), /^16-30 of /);
}

const scenes = {
  numbers: (reader) => assertSameUnderFilters(reader, 6),

  async small(reader) {
    assert.match(await reader.text("#verdict"), /Finished in[^]*simulated/);
    await assertFirstScreen(reader);
    await assertPlainWordsAndColours(reader);
    await assertSameUnderFilters(reader, 16);
    await followsClicks(reader);
    await keepsItsPlace(reader);
    await readsFilters(reader);
    await sortsAndTurnsPages(reader);
  },

  async chain(reader) {
    const { page } = reader;
    const story = /rank 3 waited .* for rank 2\.\s+rank 2 had waited .* for rank 1\.\s+rank 1 had waited .* for rank 0\.[^]*began at rank 0 on .* late to MPI_Ssend/;
    await assertSameUnderFilters(reader, 4);
    await reader.click(".finding h3 a");
    assert.match(await reader.text("#chain"), /began at rank 0 on/);
    assert.deepEqual(await reader.values("ranks", "rank"), ["0"]);

    await reader.type("rank 3");
    await page.locator("#timeline summary").click();
    await reader.click("[data-table=waits] tbody tr:nth-child(3) a");
    assert.match(await reader.text("#chain"), story);
    assert.deepEqual(await reader.lanes(), ["rank 0", "rank 1", "rank 2", "rank 3"]);
    assert.equal((await page.getAttribute("#lanes .chain:not(.dashed)", "d")).split("V").length - 1, 3);
    await reader.picture("chain-open");
    await reader.after(async () => page.mouse.click(...(await reader.point("#lanes .chain", 0.5, 0.6))));
    assert.match(await reader.text("#chain"), /^rank 2 waited/);

    await reader.type("");
    const all = await reader.count("transfers");
    await reader.drag("#lanes .ground", [0.6, 3 / 8], [0.9, 5 / 8]);
    const [, span] = /^time (\S+) rank 1-2$/.exec(await reader.filter());
    assert.deepEqual(await reader.lanes(), ["rank 1", "rank 2"]);
    assert.equal(await reader.count("transfers"), listed(reader, "--time", span, "--rank", "1-2").length);
    assert.ok((await reader.count("transfers")) < all / 2);
    await assertSameNumbers(reader, ["--time", span, "--rank", "1-2"]);

    await reader.type("");
    await page.reload();
    for (let tabs = 0; !(await page.evaluate(() => document.activeElement.matches("#lanes svg"))); tabs++) {
      assert.ok(tabs < 60);
      await page.keyboard.press("Tab");
    }
    for (const key of ["ArrowDown", "ArrowRight", "Shift+ArrowRight", "Shift+ArrowDown"]) await page.keyboard.press(key);
    assert.match(await reader.text("#lanes .readout"), /^ranks 1-2, from /);
    await reader.after(() => page.keyboard.press("Enter"));
    assert.match(await reader.filter(), /^time \S+ rank 1-2$/);
    assert.ok(await page.evaluate(() => document.activeElement.matches("#lanes svg")));
  },

  async nodes(reader) {
    const { page } = reader;
    await assertFirstScreen(reader);
    assert.match(await reader.text("[data-tile=links]"), /GPUDirect RDMA carried/);
    await assertSameUnderFilters(reader, 3);
    assert.match(await reader.text("[data-table=pairs] tbody a"), /\u2192 13$/);
    await reader.after(() => page.selectOption("#heat select", "speed"));
    const [column, slow] = await page.locator("#heat .paint.loss").evaluateAll((parts) => {
      const whole = document.querySelector("#heat .ground").getBBox();
      const one = parts.at(-1).getBBox();
      return [Math.round((24 * (one.x - whole.x)) / whole.width), Math.round((24 * one.width) / whole.width)];
    });
    assert.deepEqual([column, slow], [13, 1]);
    await assertPlainWordsAndColours(reader);

    await reader.click("[data-table=pairs] tbody a");
    assert.equal(await page.inputValue("#heat select"), "speed");
    await reader.click(".finding h3 a");
    assert.deepEqual(await reader.values("transfers", "rank", 20), ["13"]);
    assert.equal(await page.inputValue("#drawing select"), "node1");
    await reader.after(() => page.selectOption("#drawing select", "node2"));
    assert.deepEqual(await reader.values("ranks", "host"), ["node2"]);
    await reader.type("node2");
    await reader.click(".machine a[aria-label=NIC3]");
    assert.deepEqual(await reader.values("transfers", "rank", 20), ["19"]);
    await reader.type("");
    await page.locator("#paths summary").first().click();
    await reader.click("[data-table=links] tbody a:has-text('other node')");
    assert.equal(await reader.count("links"), 1);
    await page.locator("#paths summary").first().click();
    await reader.type("");
    await assertOtherMedia(reader, "nodes");
  },

  async filtered(reader) {
    const pairWaiting = async (words) => reader.type(words).then(async () => Number((await reader.rows("pairs"))[0].known_late_us));
    assertClose(await pairWaiting("from 5 to 6 time 0-"), await pairWaiting("from 5 to 6"), "waiting");
    await reader.type("from 5 to 6 MPI");
    assert.equal((await reader.rows("pairs"))[0].known_late_us, undefined);
    assert.match(await reader.text("#caveats"), /Waiting is not known by link/);
    await reader.click(".finding p a:text-is('node0')");
    assert.equal(await reader.text("#mistake"), "");
    await reader.type("rank 5 size 1.5 MiB-4 MiB time 20\u00b5s-1");
    assert.match(await reader.text("#caveats"), /was made with --rank 6[^]*--rank 5 --size 1520436-4194304 --time 0.00002-1\./);
  },

  async causeOutsideFilter(reader) {
    assert.deepEqual(reader.json().by_rank.map((row) => row.host), ["node1"]);
    await reader.click(".finding p a:text-is('node0')");
    assert.equal(await reader.text("#mistake"), "");
  },

  async dropped(reader) {
    await reader.type("time 0-");
    assert.match(await reader.text("#caveats"), new RegExp(`cannot see the ${reader.json().dropped} that were dropped`));
  },

  async watchedWaits(reader) {
    const { seconds } = reader.json();
    for (const words of ["rank 3 peer 2", "rank 3 time 0-"]) {
      await reader.type(words);
      const [{ selected_us: selected }] = await reader.rows("ranks");
      assert.ok(selected > 0.5e6 * seconds && selected <= 1.05e6 * seconds, `${words}: ${selected} us of ${seconds} s`);
    }
  },

  async watched(reader) {
    assert.match(await reader.text("#verdict"), /gpupath watched/);
    assert.match(await reader.text("#findings"), /No findings/);
    assert.deepEqual(await reader.values("transfers", "reason_code"), ["mpi_ipc"]);
    await assertSameUnderFilters(reader, 4);
    assert.ok(await isDrawn(reader, "#lanes .paint.peer"));
  },

  async diff(reader) {
    const [gpupath, ...folders] = reader.command;
    const [a, b] = folders.map((folder) => new Reader(null, [gpupath, "report", folder]).json());
    const timeAt = (run, { site, call }) => run.calls.find((row) => row.site === site && row.call === call)?.mpi_us ?? null;
    const calls = [...a.calls, ...b.calls.filter((row) => timeAt(a, row) === null)]
      .map((row) => ({ ...row, a_mpi_us: timeAt(a, row), b_mpi_us: timeAt(b, row), change_us: timeAt(b, row) - timeAt(a, row) }));
    await assertTable(reader, "calls", calls, ["site", "call"], ["a_mpi_us", "b_mpi_us", "change_us"]);
    assert.match(await reader.text("[data-table=calls] tbody tr"), /MPI_Allreduce\s+\u2212/);
    assert.ok((await reader.text("h1")).startsWith(`B took ${(a.seconds - b.seconds).toFixed(1)} s less than A`), await reader.text("h1"));
    assert.match(await reader.text("#a"), /rank 2 on .* is late/);
    assert.doesNotMatch(await reader.text("#b"), /rank 2 on .* is late/);
    assert.equal(await reader.count("changes"), new Reader(null, [gpupath, "diff", ...folders]).json().changes.length);
    const [left, right] = await Promise.all(["#a", "#b"].map((side) => reader.page.locator(side).boundingBox()));
    assert.ok(left.y === right.y && left.x + left.width <= right.x);
  },

  async names(reader) {
    const { page } = reader;
    const { COMM_NAME: comm, GPUPATH_NODE: host } = process.env;
    assert.deepEqual(await reader.values("transfers", "comm"), [comm]);
    assert.equal(await page.inputValue("#drawing select"), host);
    for (const selector of ["[data-table=nodes] tbody a", "[data-table=transfers] a:has-text('img src')", "[data-table=sites] tbody a"]) await reader.click(selector);
    await page.reload();
    assert.equal(await reader.text("#mistake"), "");
    assert.equal(await reader.count("transfers"), 1);
    assert.ok((await reader.filter()).includes(JSON.stringify(host)));
    assert.match(await reader.text(".chip:has-text('site')"), /<b onclick=/);
    assert.doesNotMatch(page.url().split("#")[1], /[<>" ]/);
    await page.goto(`${page.url().split("#")[0]}#show=<img src=x onerror=window.hurt=1>&heat=__proto__&wait=-1&finding=%`);
    await page.reload();
    assert.match(await reader.text("#mistake"), /^"<img" is nothing/);
    await scenes.namesInDiff(reader);
  },

  async namesInDiff(reader) {
    assert.match(await reader.text("body"), /<b onclick="x">&amp;\+0x/);
    assert.equal(await reader.page.locator("img, b[onclick]").count(), 0);
    assert.equal(await reader.page.evaluate(() => globalThis.hurt), undefined);
  },

  async large(reader) {
    const { page } = reader;
    // Another test can slow this core down, so the best of three counts.
    const quickly = async (limit, what, action, undo) => {
      let seconds = await reader.cpuSeconds(action);
      for (let tries = 1; seconds >= limit && tries < 3; tries++) {
        await undo?.();
        seconds = await reader.cpuSeconds(action);
      }
      console.log(`${what}: ${seconds.toFixed(3)} s`);
      assert.ok(seconds > 0 && seconds < limit, `${what} took ${seconds} s of CPU`);
    };
    const click = (what, selector) => quickly(0.2, what,
      () => reader.after(() => page.evaluate((one) => document.querySelector(one).click(), selector)), () => reader.after(() => page.goBack()));
    await quickly(2, "opening", () => page.reload());
    const json = reader.json("--table", "paths,calls");
    await assertTable(reader, "paths", json.paths, ["path", "reason_code"], [["count", "messages"], "bytes", "move_us", "gb_per_s", "expected_low"]);
    await assertTable(reader, "calls", json.calls, ["site"], ["mpi_us", "late_us"]);
    assert.match(await reader.text(".finding"), /Cause: rank 613 on node76, GPU5/);
    assert.equal(await page.inputValue("#drawing select"), "node76");
    assert.equal(await page.locator("#drawing option").count(), 125);
    assert.equal((await reader.lanes())[0], "rank 613");
    assert.ok(await isDrawn(reader, "#lanes .paint.waiting"));
    assert.match(await reader.text("#transfers .note"), /holds [\d,]+ of the 10,000,000 transfers/);

    await click("a finding", ".finding h3 a");
    assert.match(await reader.text("#chain"), /began at rank 613 on node76, GPU5/);
    assert.ok((await reader.count("transfers")) > 50);
    assert.equal(await reader.text("#caveats"), "");
    await reader.picture("large-finding");
    await click("everything", "#chips a:last-child");
    await click("a path", "[data-table=paths] tbody a");
    await click("a call site", "[data-table=sites] tbody a");
    await click("a node", "[data-table=nodes] tbody a");
    await click("everything", "#chips a:last-child");
    await click("a pair", "[data-table=pairs] tbody a");

    await reader.type("rank 42");
    assert.deepEqual(await reader.lanes(), ["rank 42"]);
    assert.ok((await isDrawn(reader, "#lanes .paint.waiting")) && (await isDrawn(reader, "#lanes .paint.gdr")));
    assert.equal(await page.inputValue("#drawing select"), "node5");
    await assertSameNumbers(reader, ["--rank", "42"]);
    await reader.type("time 0.1-0.11");
    assert.match(await reader.text("#caveats"), /of a sample[^]*--html --time 0.1-0.11/);
    assert.ok(await isDrawn(reader, "#lanes .paint.waiting"));
  },

  async cut(reader) {
    assert.match(await reader.text("#pairs .note"), /only the costliest pairs/);
    await assertTable(reader, "paths", reader.json("--table", "paths").paths, ["path", "reason_code"], [["count", "messages"], "bytes"]);
    await reader.type("rank 300");
    assert.equal(await reader.text("#caveats"), "");
    await assertSameNumbers(reader, ["--rank", "300"]);
    await reader.type("rank 7");
    assert.match(await reader.text("#caveats"), /leave out some[^]*--html --rank 7/);
  },

  async old(reader) {
    assert.match(await reader.text("#drawing"), /describe no machine/);
    assert.match(await reader.text("[data-tile=time]"), /Not recorded/);
    assert.ok(await isDrawn(reader, "#lanes .paint"));
    await assertSameUnderFilters(reader, 4);
  },

  async hung(reader) {
    assert.match(await reader.text("[data-tile=ending]"), /Stuck[^]*wait for each other: 0, 1, 0/);
    assert.match(await reader.text("#pending"), /has posted no receive for it/);
    await assertSameNumbers(reader, []);
    await reader.click("[data-table=pending] tbody a");
    assert.equal((await reader.values("pending", "rank")).length, 1);
  },

  async abandoned(reader) {
    assert.match(await reader.text("[data-tile=ending]"), /Not finished[^]*12,000 transfers had not ended/);
    assert.match(await reader.text("#pending .note"), /These are 4,000 of the 12,000/);
  },

  async empty(reader) {
    assert.match(await reader.text("#heat"), /No such message was delivered/);
    assert.match(await reader.text("#timeline"), /No single receipts were kept/);
  },
};

async function main(scene, file, ...command) {
  const browser = await chromium.launch({ executablePath: process.env.CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
  try {
    const page = await browser.newPage({ viewport: { width: 1280, height: 800 }, offline: true });
    const reader = new Reader(page, command);
    const url = pathToFileURL(file).href;
    const faults = [];
    page.on("pageerror", (error) => faults.push(error.stack));
    page.on("console", (message) => faults.push(message.text()));
    page.on("request", (request) => request.url().startsWith(url) || faults.push(request.url()));
    await page.goto(url);
    assert.deepEqual(faults, []);
    await reader.picture(scene);
    await scenes[scene](reader).finally(() => assert.deepEqual(faults, []));
  } finally {
    await browser.close();
  }
}

main(...process.argv.slice(2)).catch((error) => {
  console.error(error.stack);
  process.exitCode = 1;
});
