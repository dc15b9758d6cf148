// Holds the page's numbers against those of `--json`, under the same filter.
"use strict";

const assert = require("node:assert/strict");

const AMOUNTS = ["bytes", "move_us", "gb_per_s", "expected_low"];
const sum = (rows, key) => rows.reduce((total, row) => total + row[key], 0);

function assertClose(shown, wanted, what) {
  const same = wanted === null ? (shown ?? null) === null : Math.abs(shown - wanted) <= 1e-5 * Math.abs(wanted) + 2e-3;
  assert.ok(same, `${what}: the page has ${shown}, and --json ${wanted}`);
}

// `names` identify a row. Each of those and of `amounts` is a key, or the page's key and that of --json.
async function assertTable(reader, name, wanted, names, amounts) {
  const shown = await reader.rows(name, Infinity);
  const keyOf = (key, side) => (typeof key === "string" ? key : key[side]);
  const nameOf = (row, side) => names.map((key) => row[keyOf(key, side)] ?? (key === "path" ? "unobserved" : null)).join(" ");
  assert.deepEqual(shown.map((row) => nameOf(row, 0)).sort(), wanted.map((row) => nameOf(row, 1)).sort(), name);
  for (const row of wanted) {
    const twin = shown.find((other) => nameOf(other, 0) === nameOf(row, 1));
    for (const key of amounts) assertClose(twin[keyOf(key, 0)], row[keyOf(key, 1)], `${name}, ${nameOf(row, 1)}, ${key}`);
  }
  return wanted.length;
}

// The page has one row for a pair, and one for all the links that look alike in its table.
async function assertSums(reader, name, wanted) {
  const shown = (await reader.rows(name, Infinity)).map((row) => ({ messages: Number(row.count), bytes: Number(row.bytes), move_us: Number(row.move_us) }));
  for (const key of ["messages", "bytes", "move_us"]) assertClose(sum(shown, key), sum(wanted, key), `${name}, ${key}`);
}

async function assertSameNumbers(reader, options) {
  const json = reader.json(...options);
  const readsSingles = options.includes("--time") || options.includes("30000-");
  const times = ["mpi_s", "wait_s", "caused_s"];
  const rows = await assertTable(reader, "paths", json.paths, ["path", ["any_link", "link"], "reason_code"], [["count", "messages"], ...AMOUNTS]);
  await assertTable(reader, "sites", json.sites, ["site", "call", "op", "region"],
    [["count", "transfers"], ...AMOUNTS, ...(readsSingles ? [] : [["known_late_us", "late_us"]])]);
  await assertTable(reader, "calls", json.calls, ["site", "call", "region"], [["count", "calls"], "mpi_us", "late_us"]);
  await assertSums(reader, "links", json.links);
  await assertSums(reader, "pairs", json.pairs);
  assert.equal(await reader.count("links"), json.links.length);
  assert.equal(await reader.count("pairs"), new Set(json.pairs.map((row) => `${row.from} ${row.to}`)).size);
  if (options.every((word, index) => index % 2 || word === "--rank")) await assertTable(reader, "ranks", json.by_rank, ["rank", "host"], times);
  if (!options.length) await assertTable(reader, "nodes", json.nodes, ["host"], times);
  return rows;
}

async function assertSameUnderFilters(reader, trials) {
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const anyOf = (values) => values[Math.floor(random() * values.length)];
  const { ranks, seconds, filter } = reader.json();
  const choices = [
    () => ["--rank", `${Math.floor(random() * ranks)}-`], () => ["--rank", `0,${Math.floor(random() * ranks)}`],
    () => ["--peer", `-${Math.floor(random() * ranks)}`], () => ["--path", anyOf(["peer", "staged,gdr", "host,peer"])],
    () => ["--size", anyOf(["4K-", "-1048575"])],
  ];
  // These need every transfer.
  if (await reader.page.isHidden("#transfers .note"))
    choices.push(() => ["--size", "30000-"], () => ["--time", `${(random() * (seconds ?? 0)).toFixed(6)}-`]);
  let rows = await assertSameNumbers(reader, []);
  for (let trial = 0; trial < trials; trial++) {
    // The command widens a filter that is given twice, where the page narrows the one that it was made with.
    const options = [...new Map([anyOf(choices)(), anyOf(choices)()])].filter(([option]) => !filter?.includes(option)).flat();
    await reader.type(options.join(" "));
    rows += await assertSameNumbers(reader, options).catch((error) => assert.fail(`${options.join(" ")}: ${error.message}`));
  }
  assert.ok(rows > trials / 2);
  await reader.type("");
}

module.exports = { assertClose, assertSameNumbers, assertSameUnderFilters, assertTable };
