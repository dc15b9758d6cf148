// The chain from a wait back to the rank where it began.

// The wait, and then those that made each late rank late.
function chainOf(wait) {
  const origin = wait.passed_ns ? waits[wait.origin] : undefined;
  const chain = [wait];
  while (origin && !chain.includes(origin)) {
    const before = waits[chain.at(-1).before];
    chain.push(before && !chain.includes(before) ? before : origin);
  }
  return chain;
}

function spanOfChain(chain) {
  const [from, to] = [Math.min(...chain.map((wait) => wait.start_ns)), most(chain, (wait) => wait.end_ns)];
  return [Math.max(0, from - (to - from)), Math.min(runEnd, to + (to - from))];
}

// Each wait is outlined, with an arrow to its late rank, and a dashed line back to that rank's own wait.
function drawChain(chain, xOf, yOf, laneHeight) {
  const outlines = chain.map((wait) => {
    const [x, from, to] = [xOf(wait.end_ns), yOf(wait.rank), yOf(wait.late)];
    const back = from < to ? -6 : 6;
    return `${box(xOf(wait.start_ns), from - laneHeight / 2, x - xOf(wait.start_ns), laneHeight / 2)}M${x} ${from}V${to}m-4 ${back}l4 ${-back}l4 ${back}`;
  });
  const dashes = chain.slice(1).map((wait, index) => `M${xOf(chain[index].end_ns)} ${yOf(chain[index].late)}L${xOf(wait.end_ns)} ${yOf(wait.rank)}`);
  const last = chain.at(-1);
  return [
    shape("path", { class: "chain", d: outlines.join("") }), shape("path", { class: "chain dashed", d: dashes.join("") }),
    label(`rank ${last.late} comes late`, xOf(last.end_ns) - 9, yOf(last.late), "end", "figure"),
  ];
}

function tellChain(chain) {
  const rank = (number) => link(`rank ${number}`, { rank: number });
  const place = ({ call, site }) => [call ?? "MPI", ...(site ? [" at ", link(site, { site })] : [])];
  const [first, last] = [chain[0], chain.at(-1)];
  const [host, gpu] = [hostOf.get(last.late), rankRows.get(last.late)?.gpu];
  const steps = chain.map((wait, index) => element("li", {},
    index && chain[index - 1].late !== wait.rank ? "Through other ranks, " : "", rank(wait.rank), ` ${index ? "had " : ""}waited ${timeName(wait.ns / 1e3)} in `,
    ...place(wait.call_site), " for ", rank(wait.late), "."));
  const share = first === last ? "The wait" : `${timeName(first.passed_ns / 1e3)} of the first wait`;
  return element("div", { className: "note", id: "chain" }, element("ol", {}, ...steps),
    paragraph(element("b", {}, `${share} began at `, rank(last.late)), ...(host ? [" on ", link(host, { node: host })] : []), gpu ? `, ${gpu}` : "",
      ", which came late to ", ...place(last.late_site), "."));
}

const waitUrl = (wait) => urlOf({ selection: state.selection, wait: wait.number });

function waitTable() {
  const show = foldedIn("timeline", "waits", data.has_all_waits ? "Waits, the longest first" : "The longest waits that the page holds", [
    number("wait_us", "Waited", (us, row) => element("a", { href: waitUrl(row.source) }, timeName(us))), rankColumn("rank", "Rank"),
    rankColumn("late", "For rank"), rankColumn("cause", "Began at rank"), number("start_us", "Start", timeName), ...SITE,
  ]);
  const rowOf = (wait) => ({
    ...wait.call_site, rank: wait.rank, late: wait.late, cause: rootOf(wait).late, wait_us: wait.ns / 1e3, start_us: wait.start_ns / 1e3, source: wait,
  });
  // A rank's waits are its own, and those that it caused.
  const isSelected = (view, wait) => view.hasEitherEnd(wait) || (!view.narrows && view.ranks?.has(rootOf(wait).late));
  return (view) => show(view.waits.filter((wait) => isSelected(view, wait)).sort((a, b) => b.ns - a.ns).map((wait) => (wait.shown ??= rowOf(wait))));
}
