// The run, unpacked. report/html/parts.h describes the data. Times here are in nanoseconds.

const { report, sites, ways } = data;
const NO_RANK = -1;
const ANY_SIZE = -1;

function numbered(values, keysOf) {
  const numbers = new Map();
  return values.map((value) => {
    const key = JSON.stringify(keysOf(value));
    if (!numbers.has(key)) numbers.set(key, numbers.size);
    return numbers.get(key);
  });
}

for (const way of ways) {
  way.path ??= way.part === "moving" && ["done", "truncated"].includes(way.state) ? "unobserved" : null;
  way.any_link = way.link?.startsWith("NIC") ? "NIC" : way.link;
}
sites.forEach((site, index) => (site.number = index));
ways.forEach((way, index) => (way.number = index));

// For each table, the row that each way or site belongs in.
const ROW_OF = {
  paths: numbered(ways, (way) => [way.path, way.any_link, way.reason_code]),
  links: numbered(ways, (way) => [way.path, way.link, way.nic, way.from, way.to]),
  sizes: numbered(ways, (way) => [way.path, way.any_link]),
  regions: numbered(sites, (site) => [site.region, site.op]),
};

// `from` and `to` are the ends of its message.
function rowsOf({ keys, values }, complete = () => {}) {
  const names = keys.split(" ");
  const rows = [];
  for (let at = 0; at < values.length;) {
    const row = {};
    for (const name of names) row[name] = values[at++];
    row.site = sites[row.site];
    row.way = ways[row.way];
    complete(row, rows.length);
    const sends = (row.way.op ?? row.site.op) === "send";
    row.from = sends ? row.rank : row.peer;
    row.to = sends ? row.peer : row.rank;
    rows.push(row);
  }
  return rows;
}

const sizeFrom = (sizeClass) => (sizeClass ? 2 ** (sizeClass - 1) : 0);
const totals = rowsOf(data.totals);
const details = rowsOf(data.details);
const lacksSizes = details.some((row) => row.size_class === ANY_SIZE);
const clocks = new Map(data.clocks.map(([rank, shift, rate]) => [rank, (ns) => (ns + shift) * rate]));

// A transfer's `start_ns` is on its rank's clock, as in every report. `began` and `ended` are on the job's.
const transfers = rowsOf(data.transfers, (row) => {
  row.envelope = data.envelopes[row.envelope];
  row.count = 1;
  row.size_class = row.bytes && row.bytes.toString(2).length;
  row.end_ns = row.way.state === "pending" ? Infinity : row.start_ns + row.wait_ns + row.ns;
  row.ended = clocks.get(row.rank)(row.end_ns);
  row.began = clocks.get(row.rank)(row.start_ns);
}).sort((a, b) => a.began - b.began);
const transfersHeld = transfers.filter((row) => row.way.own).length;

const waits = rowsOf(data.waits, (row, index) => {
  row.number = index;
  row.peer = row.site.op === "collective" ? NO_RANK : row.late;
  row.call_site = sites[row.call_site];
  row.late_site = sites[row.late_site];
  row.start_ns = row.end_ns - row.ns;
});
// The wait in which most of this one began.
const rootOf = (wait) => (wait.passed_ns > wait.ns / 2 && waits[wait.origin]) || wait;

const runEnd = Math.max(1, report.seconds * 1e9, most(transfers, (row) => (row.ended === Infinity ? row.began : row.ended)));
const allRanks = Array.from({ length: report.ranks }, (_, rank) => rank);
const rankRows = new Map(report.by_rank.map((row) => [row.rank, row]));
// Under the command's filter, a finding's cause may have no row.
const causes = report.findings.filter((finding) => finding.cause_rank !== null);
const hostOf = new Map([...causes.map((finding) => [finding.cause_rank, finding.cause_host]), ...report.by_rank.map((row) => [row.rank, row.host])]);

// "0-3,7", of ranks in rising order.
function rangesOf(ranks) {
  const ranges = [];
  for (let first = 0, next = 1; first < ranks.length; first = next++) {
    while (ranks[next] === ranks[next - 1] + 1) next++;
    ranges.push(next - first > 1 ? `${ranks[first]}-${ranks[next - 1]}` : `${ranks[first]}`);
  }
  return ranges;
}

function ranksName(ranks) {
  const ranges = rangesOf(ranks);
  return ranks.length === 1 ? `rank ${ranks[0]}` : ranges.length > 3 ? `${ranks.length} ranks from ${ranks[0]} to ${ranks.at(-1)}` : `ranks ${ranges.join(", ")}`;
}

// Cuts ranks into at most so many blocks, whose length is a power of two.
function inBlocks(ranks, mostBlocks) {
  const length = 2 ** Math.max(0, Math.ceil(Math.log2(ranks.length / mostBlocks)));
  return Array.from({ length: Math.ceil(ranks.length / length) }, (_, block) => ranks.slice(block * length, (block + 1) * length));
}
