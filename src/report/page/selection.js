// The page's state, which lives in the URL, and the rows that it selects.

// A click sets the keys of one family, and leaves the other families as they are.
const WHO = ["rank", "peer", "from", "to", "node", "gpu"];
const PLACE = ["site", "call", "op", "region"];
const HOW = ["path", "link", "nic", "reason", "fallback"];

// Besides the selection: the `finding` and the `wait` that are open, and what the `heat` map shows.
let state = { selection: {} };

// A URL whose filter cannot be read selects everything, and says why.
function stateOfUrl() {
  const { show = "", finding, wait, heat } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  const numberIn = (list, text) => (/^\d+$/.test(text) && text < list.length ? Number(text) : undefined);
  const rest = { finding: numberIn(report.findings, finding), wait: numberIn(waits, wait), heat };
  try {
    return { selection: parseFilter(show), ...rest };
  } catch (error) {
    if (!(error instanceof Mistake)) throw error;
    return { selection: {}, unread: show, mistake: error.message, ...rest };
  }
}

function urlOf({ selection, finding, wait, heat = state.heat }) {
  const parts = Object.entries({ show: filterText(selection) || undefined, finding, wait, heat });
  return `#${new URLSearchParams(parts.filter(([, value]) => value !== undefined))}`;
}

// The selection with those keys set, or with null taken out.
function changed(change, selection = state.selection) {
  const gone = [WHO, PLACE, HOW].filter((family) => family.some((key) => (change[key] ?? null) !== null)).flat();
  const kept = Object.entries(selection).filter(([key]) => !gone.includes(key) && !(key in change));
  const added = Object.entries(change).filter(([, value]) => value !== null && value !== undefined);
  return Object.fromEntries([...kept, ...added.map(([key, value]) => [key, [value].flat().map(String)])]);
}

const urlFor = (change) => urlOf({ selection: changed(change) });
const link = (words, change) => element("a", { href: urlFor(change) }, words);
const select = (change) => (location.hash = urlFor(change));
const secondsText = (ns) => (ns / 1e9).toFixed(9).replace(/\.?0+$/, "");
const timeRange = (from, to) => `${secondsText(from)}-${secondsText(to)}`;

const meets = (spans, least, highest = least) => !spans || spans.some((span) => least <= span[1] && highest >= span[0]);
const allows = (values, value) => !values || values.includes(value);

function ranksIn(spans) {
  return spans?.length ? new Set(allRanks.filter((rank) => meets(spans, rank))) : null;
}

// Tests of a row of totals, a transfer or a wait. Ranks, sizes and times mean what they do to the command.
function testsOf(selection) {
  const has = (...keys) => keys.some((key) => selection[key]);
  const spans = (key) => selection[key]?.map((text) => spanOf(key, text)).filter(Boolean);
  const endsIn = (key) => (selection[key] && !spans(key).length ? selection[key] : null);
  const [rankSpans, sizes, times] = ["rank", "size", "time"].map(spans);
  const [peers, senders, receivers] = ["peer", "from", "to"].map((key) => ranksIn(spans(key)));
  const ranks = !has("rank", "node", "gpu") ? null : new Set(allRanks.filter((rank) =>
    meets(rankSpans, rank) && allows(selection.node, hostOf.get(rank)) && allows(selection.gpu, rankRows.get(rank)?.gpu)));
  const holds = (set, rank) => !set || set.has(rank);
  const isPowerOfTwo = (bytes) => !bytes || bytes === Infinity || 2 ** Math.round(Math.log2(bytes)) === bytes;
  const oddSizes = sizes?.some(([least, highest]) => !isPowerOfTwo(least) || !isPowerOfTwo(highest + 1));
  const [fromEnds, toEnds] = [endsIn("from"), endsIn("to")];
  // A wait is known only by its transfer's path and size class.
  const knowsWaits = !(has("link", "nic", "reason", "fallback", "comm", "state") || fromEnds || toEnds || oddSizes);
  const isAt = sites.map((site) =>
    allows(selection.site, site.site) && allows(selection.call, site.call) && allows(selection.region, site.region) &&
    (site.op === "call" || allows(selection.op, site.op)));
  const goes = ways.map((way) => allows(selection.path, way.path) && (way.part !== "moving" ? knowsWaits :
    (allows(selection.link, way.link) || allows(selection.link, way.any_link)) && allows(selection.nic, way.nic) &&
    allows(selection.reason, way.reason_code) && allows(selection.state, way.state) && (way.fallback || !selection.fallback) &&
    allows(fromEnds, way.from) && allows(toEnds, way.to)));
  const hasSize = (row) => (row.envelope ? meets(sizes, row.bytes) : row.size_class !== ANY_SIZE && meets(sizes, sizeFrom(row.size_class)));
  const hasEnds = (row) => holds(senders, row.from) && holds(receivers, row.to);
  return {
    sizes, times, knowsWaits, bySize: Boolean(sizes), byPlace: has(...PLACE),
    byRank: Boolean(ranks || peers || senders || receivers),
    // Totals do not have these.
    bySingles: Boolean(times || oddSizes || has("comm", "state")),
    // Whether it leaves out some of what the selected ranks did.
    narrows: Object.keys(selection).some((key) => !["rank", "node", "gpu", "time"].includes(key)),
    ranks: ranks ?? (senders && receivers ? new Set([...senders, ...receivers]) : null),
    isAt: (row) => isAt[row.site.number],
    isOfKind: (row) => (isAt[row.site.number] || (row.call_site && has(...PLACE) && !selection.op && isAt[row.call_site.number])) &&
      goes[row.way.number] && (!sizes || hasSize(row)) && allows(selection.comm, row.envelope?.comm),
    isInTime: (row) => meets(times, row.start_ns, row.end_ns),
    hasPeer: (row) => holds(peers, row.peer) && hasEnds(row),
    isOwn: (row) => holds(ranks, row.rank) && holds(peers, row.peer) && hasEnds(row),
    // A message is selected from either of its ends.
    hasEitherEnd: (row) => hasEnds(row) &&
      ((holds(ranks, row.rank) && holds(peers, row.peer)) || (row.peer !== NO_RANK && holds(ranks, row.peer) && holds(peers, row.rank))),
  };
}

const isMoving = (row) => row.way.part === "moving";
const hasEnded = (row) => row.way.state === "done" || row.way.state === "truncated";

// The part of a wait, or of a transfer's moving, that lies in the selected times.
function clipped(row, times) {
  const inside = ([from, to]) => Math.max(0, Math.min(to, row.end_ns) - Math.max(from, row.end_ns - row.ns));
  return times ? { ...row, ns: Math.min(row.ns, sum(times, inside)) } : row;
}

// The command's filter selects a wait by its transfer. A barrier has none.
const isCounted = (wait) => wait.selected || !report.filter;

// A message counts once, at its receiver. Where only sends' call sites are selected, it counts at those.
function messagesAmong(rows, tests) {
  const moved = rows.filter((row) => isMoving(row) && row.way.op !== "collective");
  const bySends = tests.byPlace && !moved.some((row) => row.way.op === "recv");
  return moved.filter((row) => (bySends || row.way.counted) && tests.hasEitherEnd(row));
}

function viewOf(selection) {
  const tests = testsOf(selection);
  const ofTransfers = (rows) => rows.filter((row) => row.site.op !== "call" && tests.isOfKind(row));
  const singles = transfers.filter((row) => tests.isOfKind(row) && tests.isInTime(row));
  const singleWaits = waits.filter((row) => tests.isOfKind(row) && tests.isInTime(row));
  const byRank = tests.bySingles ? [...singles.filter(hasEnded), ...singleWaits.filter(isCounted).map((wait) => clipped(wait, tests.times))] : ofTransfers(details);
  const rows = tests.bySingles || tests.byRank ? byRank : ofTransfers(totals);
  const ownAmong = (some) => some.filter((row) => row.way.own !== false && !row.way.inner && tests.isOwn(row));
  const callsAmong = (some) => some.filter((row) => row.site.op === "call" && tests.isAt(row) && (!tests.ranks || tests.ranks.has(row.rank)));
  const messagesByRank = messagesAmong(byRank, tests);
  return {
    ...tests,
    transfers: singles.filter((row) => row.way.own && tests.isOwn(row)),
    waits: singleWaits,
    messages: rows === byRank ? messagesByRank : messagesAmong(rows, tests),
    own: ownAmong(rows),
    calls: callsAmong(tests.ranks ? details : totals),
    // These know their ranks.
    messagesByRank,
    waitingByPair: byRank.filter((row) => !isMoving(row) && row.peer !== NO_RANK && tests.hasEitherEnd(row)),
    ownByRank: () => ownAmong(byRank).map((row) => (isMoving(row) ? clipped(row, tests.times) : row)),
    callsByRank: () => callsAmong(details),
  };
}
