// Says where a selection's figures are of less than the whole, and how to get the rest.

function commandFor(view) {
  const ranks = view.ranks ? rangesOf([...view.ranks].sort((a, b) => a - b)) : [];
  const listOf = (spans, nameOf) => spans?.map((span) => span.map((end) => (end === Infinity ? "" : nameOf(end))).join("-")) ?? [];
  const options = { rank: ranks.length <= 8 ? ranks : [], peer: state.selection.peer ?? [], size: listOf(view.sizes, String), time: listOf(view.times, secondsText) };
  const words = Object.entries(options).filter(([, values]) => values.length).map(([key, values]) => ` --${key} ${values}`);
  return element("code", {}, `gpupath report DIR --html${words.join("")}`);
}

// What the page has no room for, or was not given.
function lackOf(view) {
  const some = (test) => [...(view.ranks ?? allRanks)].some(test);
  const cut = new Set(data.cut);
  if (report.filter && view.ranks && some((rank) => !rankRows.has(rank)))
    return `This page was made with ${report.filter}, so it has little or nothing of some of these ranks.`;
  if (view.bySingles && !data.has_all_transfers)
    return `The totals below are of a sample: the page holds ${countName(transfersHeld)} of the ${countName(data.transfer_count)} transfers.`;
  if (view.bySingles) return !data.has_all_waits && "The waiting in the tables below is only that of the longest waits.";
  return view.byRank && some((rank) => cut.has(rank) || (view.bySize && lacksSizes && !culprits.includes(rank))) &&
    "The totals below leave out some of these ranks' traffic, for which the page had no room.";
}

function showCaveats(view) {
  const lack = lackOf(view);
  byId("caveats").replaceChildren(...[
    lack && note(`${lack} For more, run `, commandFor(view), "."),
    view.bySingles && report.dropped && note(`This selection reads single receipts, so it cannot see the ${countName(report.dropped)} that were dropped.`),
    view.bySingles && ways.some((way) => way.inner) && note("This selection reads single receipts, so the messages inside collectives are left out."),
    !view.knowsWaits && waits.length && note("Waiting is not known by link, reason, communicator, state or exact size. " +
      "The timeline, the pairs' lost time and the ranks' selected time leave it out."),
  ].filter(Boolean));
}
