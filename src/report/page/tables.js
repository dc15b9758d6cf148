// The report's tables. Each function puts its tables in place, and returns what shows a view in them.

const selecting = (column, key) => ({ ...column, show: (value, row) => link(column.show(value, row), { [key]: value }) });
const prose = (key, heading) => ({ key, heading, show: sentence, className: "prose" });
const linked = (key, heading, filterKey = key) => selecting(word(key, heading), filterKey);
const rankColumn = (key, heading) => selecting(number(key, heading), "rank");
const pathColumn = (heading) => selecting(word("path", heading, (path) => swatch(path, path)), "path");
const amountColumns = (heading) => [number("count", heading, countName), number("bytes", "Bytes", sizeName), number("move_us", "Moving", timeName)];
const expectedName = (low, row) => (row.expected_high > 1.1 * low ? `${rateName(low)}-${rateName(row.expected_high)}` : rateName(low));
const RATES = [rateColumn("gb_per_s", "GB/s"), number("expected_low", "Expected", expectedName)];
const SITE = [linked("site", "Call site"), linked("call", "Call")];
const LATE = number("late_us", "For others", timeName);

function tableIn(section, columns, pageSize) {
  const made = table(section, columns, pageSize);
  byId(section).append(made.node);
  return made;
}

function foldedIn(section, tableName, title, columns) {
  const made = table(tableName, columns);
  const summary = element("summary");
  const folded = element("details", {}, summary, made.node);
  byId(section).append(folded);
  return (rows) => {
    folded.hidden = !rows.length;
    summary.textContent = `${title} (${countName(rows.length)})`;
    made.show(rows);
  };
}

// The time that each rank spent on what is selected; null if that is all that it did.
function selectedTimes(view) {
  if (!view.narrows && !view.times) return null;
  const onlyCalls = report.mpi_share !== null && Object.keys(state.selection).every((key) => ["rank", "node", "gpu", "site", "call", "region"].includes(key));
  const sums = addUp(onlyCalls ? view.callsByRank() : view.ownByRank(), (row) => row.rank);
  return new Map(sums.map((one) => [one.first.rank, onlyCalls ? one.mpi_us : one.spent_us]));
}

// The ranks and the nodes that a view is about, the worst first.
function ranksAndNodes(view) {
  const times = selectedTimes(view);
  const worstFirst = (rows) => (times ? rows.sort((a, b) => b.selected_us - a.selected_us) : rows);
  const ranks = report.by_rank
    .filter((row) => (view.ranks ? view.ranks.has(row.rank) : !times || times.has(row.rank)))
    .map((row) => ({ ...row, selected_us: times && (times.get(row.rank) ?? 0) }));
  const hosts = new Map();
  for (const row of ranks) hosts.set(row.host, (hosts.get(row.host) ?? 0) + row.selected_us);
  const nodes = report.nodes.filter((row) => hosts.has(row.host)).map((row) => ({ ...row, selected_us: times && hosts.get(row.host) }));
  return { ranks: worstFirst(ranks), nodes: worstFirst(nodes) };
}

function rankTables() {
  const times = [
    number("selected_us", "Selected", timeName), gauged(number("caused_s", "Cost others", secondsName), "waiting"),
    number("wait_s", "For others", secondsName), number("mpi_s", "In MPI", secondsName),
  ];
  const ranks = tableIn("ranks", [rankColumn("rank", "Rank"), linked("host", "Host", "node"), word("gpu", "GPU"), ...times], 8);
  const nodes = tableIn("nodes", [linked("host", "Host", "node"), word("where", "Ranks"), ...times], 8);
  const meaning = faint();
  byId("ranks").append(meaning);
  return (view) => {
    ranks.show(view.worst.ranks);
    nodes.show(view.worst.nodes);
    meaning.textContent = view.narrows || view.times ? "Selected is the time of what is selected. The rest is of the whole run." : "";
  };
}

function pairTable() {
  const pair = (from, row) => link(`${from} \u2192 ${row.to}`, { from, to: row.to });
  const pairs = tableIn("pairs", [
    word("from", "Pair", pair), gauged(number("lost_us", "Lost", timeName), "loss"), number("known_late_us", "Waiting", timeName),
    pathColumn("Longest on"), linked("link", "Link"), ...amountColumns("Messages"), ...RATES, prose("why", "Why"),
  ], 8);
  const limit = note();
  byId("pairs").append(limit);
  return (view) => {
    pairs.show(view.pairs, "No such message was delivered.");
    limit.hidden = view.byRank || view.bySingles || !(data.cut.length || (view.bySize && lacksSizes));
    limit.textContent = data.cut.length
      ? "This table, the heat map and the ranks' selected times have only the costliest pairs, and those that the findings point to."
      : "By size, this table, the heat map and the ranks' selected times have only the pairs that the findings point to.";
  };
}

function pathTables() {
  const why = (code, row) => element("span", {}, link(code, { reason: code }), ": ", sentence(row.reason));
  const ends = (from, row) => link(`${from} \u2192 ${row.to}`, { from, to: row.to, link: row.link });
  const paths = tableIn("paths", [pathColumn("Path"), linked("any_link", "Link", "link"), ...amountColumns("Messages"), ...RATES,
    { ...prose("reason_code", "Why"), show: why }]);
  const links = foldedIn("paths", "links", "By link, summed over nodes",
    [word("from", "Between", ends), pathColumn("Path"), linked("link", "Link"), linked("nic", "NIC"), ...amountColumns("Messages"), ...RATES]);
  foldedIn("paths", "idle", "Links that carried nothing in the whole run",
    [word("between", "Between"), word("link", "Link"), number("nodes", "Nodes"), prose("reason", "Why")])(report.idle);
  const counters = foldedIn("paths", "counters", "NVML's counters of NVLink", [
    linked("host", "Host", "node"), word("gpu", "GPU"), number("sent", "Sent", sizeName), number("nvml_sent", "By NVML", sizeName),
    number("received", "Received", sizeName), number("nvml_received", "By NVML", sizeName), word("agrees", "Agrees", (yes) => (yes ? "yes" : "no")),
  ]);
  const by = (view, rows, ...keys) =>
    labelled(addUp(view.messages, (row) => ROW_OF[rows][row.way.number]), "way", ...keys).sort((a, b) => b.bytes - a.bytes);
  return (view) => {
    const hosts = new Set(view.worst.nodes.map((row) => row.host));
    paths.show(by(view, "paths", "any_link", "reason_code", "reason"), "No such message was delivered.");
    links(by(view, "links", "from", "to", "link", "nic"));
    counters(report.counters.filter((row) => hosts.has(row.host)));
  };
}

function siteTables() {
  const amounts = [linked("op", "Op"), pathColumn("Mostly"), ...amountColumns("Count"), { ...LATE, key: "known_late_us" }, ...RATES];
  const calls = tableIn("calls", [...SITE, linked("region", "Region"), number("count", "Count", countName), gauged(number("mpi_us", "In MPI", timeName), "ink"), LATE], 8);
  const posts = tableIn("sites", [...SITE, linked("region", "Region"), ...amounts], 8);
  const regions = foldedIn("sites", "regions", "By region", [linked("region", "Region"), ...amounts]);
  const by = (rows, keyOf) => labelled(addUp(rows, keyOf), "site", "site", "call", "op", "region");
  return (view) => {
    const withWaiting = (sums) => {
      for (const one of sums) one.known_late_us = view.bySingles || !view.knowsWaits ? null : one.late_us;
      return sorted(sums, { key: "spent_us", sign: -1 });
    };
    calls.show(by(view.calls, (row) => row.site.number).sort((a, b) => b.mpiNs - a.mpiNs), "No such time in MPI was recorded.");
    posts.show(withWaiting(by(view.own, (row) => row.site.number)), "No such transfer has ended.");
    regions(withWaiting(by(view.own.filter((row) => row.site.region), (row) => ROW_OF.regions[row.site.number])));
  };
}

function transferRow(row) {
  const { way, site, envelope } = row;
  const ran = hasEnded(row);
  return {
    ...site, ...envelope, rank: row.rank, op: way.op, peer: row.peer < 0 ? null : row.peer, tag: row.tag < 0 ? null : row.tag,
    bytes: row.bytes, path: way.path, link: way.link, start_us: row.start_ns / 1e3, timing: way.timing,
    wait_us: ran && way.mover !== "mpi" ? row.wait_ns / 1e3 : null, move_us: ran ? row.ns / 1e3 : null,
    gb_per_s: ran && row.ns && row.bytes ? row.bytes / row.ns : null,
    reason_code: ran ? way.reason_code : null, state: way.state === "done" ? null : way.state, source: row,
  };
}

// A transfer's start is a link to its surroundings in time.
function startLink(us, { source }) {
  const to = Math.min(source.end_ns, runEnd);
  const margin = Math.max(to - source.start_ns, 1e4);
  return link(timeName(us), { time: timeRange(Math.max(0, source.start_ns - margin), to + margin) });
}

function transferTable() {
  const limit = note();
  byId("transfers").append(limit);
  const list = tableIn("transfers", [
    rankColumn("rank", "Rank"), linked("call", "Call"), word("op", "Op"), rankColumn("peer", "Peer"), linked("comm", "Comm"), number("tag", "Tag"),
    selecting(number("bytes", "Bytes", sizeName), "size"), pathColumn("Path"), linked("link", "Link"), number("start_us", "Start", startLink),
    number("wait_us", "Not moving", timeName), number("move_us", "Moving", timeName), RATES[0], linked("reason_code", "Why", "reason"),
    linked("state", "State"), linked("site", "Call site"), linked("region", "Region"),
  ], 15);
  limit.hidden = data.has_all_transfers;
  limit.textContent = `This page holds ${countName(transfersHeld)} of the ${countName(data.transfer_count)} transfers: ` +
    "those that the findings point to, the longest, and others at random. For more of some part, give gpupath report a filter.";
  return (view) => list.show(view.transfers.map((row) => (row.shown ??= transferRow(row))), "The page holds no such transfer.");
}

function pendingTable() {
  const { pending, pending_count: count } = report;
  byId("pending").hidden = !count;
  byId("pending").append(
    report.circle.length ? note("If a second report shows the same circle of waiting, it is a deadlock.") : "",
    count > pending.length ? note(`These are ${countName(pending.length)} of the ${countName(count)}, with those that block a rank first. ` +
      "For the others, give gpupath report --rank.") : "");
  const list = tableIn("pending", [
    rankColumn("rank", "Rank"), number("thread", "Thread"), linked("call", "Call"), rankColumn("peer", "Peer"), word("comm", "Comm"), word("comm_name", "Name"),
    number("tag", "Tag"), number("bytes", "Bytes", sizeName), number("start_us", "Posted at", timeName), linked("site", "Call site"),
    word("blocked", "Blocked", (yes) => (yes ? "yes" : "no")), prose("why", "Why"),
  ], 8);
  return (view) => list.show(pending.filter((row) => {
    const [from, to] = row.op === "send" ? [row.rank, row.peer] : [row.peer, row.rank];
    const words = { ...row, state: "pending", comm: row.comm_name ?? row.comm };
    return view.isOwn({ ...row, from, to }) && meets(view.sizes, row.bytes) && meets(view.times, row.start_us * 1e3, Infinity) &&
      ["site", "call", "op", "comm", "state", ...HOW].every((key) => allows(state.selection[key], words[key]));
  }));
}
