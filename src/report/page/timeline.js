// The timeline: the whole run in one strip, and beneath it the selected ranks and times.

const wholeRun = [data.bins?.from_ns ?? 0, data.bins ? data.bins.from_ns + data.bins.count * data.bins.bin_ns : runEnd];
const culprits = [...new Set(report.findings.map((finding) => finding.cause_rank ?? finding.rank))];

function spanShown(view, chain) {
  if (!view.times) return chain ? spanOfChain(chain) : wholeRun;
  const from = Math.min(...view.times.map((span) => span[0]));
  return [from, Math.max(from + 1, Math.min(runEnd, most(view.times, (span) => span[1])))];
}

// Where a lane is many ranks, those of the chain and of the findings also get their own, at the top.
function lanesShown(view, chain) {
  const MOST_LANES = 32;
  const inChain = chain?.flatMap((wait) => [wait.late, wait.rank]).reverse() ?? [];
  const ranks = allRanks.filter((rank) => (rankRows.has(rank) && (!view.ranks || view.ranks.has(rank))) || inChain.includes(rank));
  const blocks = inBlocks(ranks, MOST_LANES);
  const pinned = blocks.length < ranks.length ? new Set([...inChain, ...culprits.filter((rank) => ranks.includes(rank)).slice(0, 4)]) : [];
  return [...[...pinned].map((rank) => [rank]), ...blocks];
}

function timeAxis([from, to], xOf, across, height) {
  const rough = ((to - from) * 90) / across;
  const step = [1, 2, 5, 10].map((times) => times * 10 ** Math.floor(Math.log10(rough))).find((size) => size >= rough);
  const [unit, unitName] = to >= 1e9 ? [1e9, "s"] : [1e6, "ms"];
  const decimals = Math.max(0, -Math.floor(Math.log10(step / unit) + 1e-9));
  const ticks = Array.from({ length: Math.floor(to / step) - Math.ceil(from / step) + 1 }, (_, index) => (Math.ceil(from / step) + index) * step);
  return ticks.flatMap((ns) => [
    shape("path", { class: "grid", d: `M${xOf(ns)} 0V${height + 4}` }), label(`${(ns / unit).toFixed(decimals)} ${unitName}`, xOf(ns), height + 13),
  ]);
}

// The layout of one chart: its grid, and how times and columns map to each other.
function timeGrid(width, span, rows, cellHeight) {
  const [LEFT, RIGHT, CELL] = [width < 600 ? 58 : 76, 26, 2];
  const columns = Math.floor((width - LEFT - RIGHT) / CELL);
  const timeOf = (column) => span[0] + (column / columns) * (span[1] - span[0]);
  return {
    x: LEFT, y: 0, cellWidth: CELL, cellHeight, columns, rows, stride: Math.ceil(columns / 40),
    xOf: (ns) => LEFT + clamp((ns - span[0]) / (span[1] - span[0]), 0, 1) * columns * CELL,
    timesOf: (area) => [timeOf(area.left), timeOf(area.right + 1)],
  };
}

function frameOf(grid, span) {
  const across = grid.columns * grid.cellWidth;
  const grounds = Array.from({ length: grid.rows }, (_, lane) => box(grid.x, lane * grid.cellHeight + 1, across, grid.cellHeight - 2));
  return [shape("path", { class: "ground", d: grounds.join("") }), ...timeAxis(span, grid.xOf, across, grid.rows * grid.cellHeight)];
}

function sharesIn(lanes, area) {
  const cells = [];
  for (let lane = area.top; lane <= area.bottom; lane++) for (let column = area.left; column <= area.right; column++) cells.push(lanes.cell(lane, column));
  return `${shareName(sum(cells, (one) => one[0]) / cells.length)} waiting, ${shareName(sum(cells, (one) => one[1]) / cells.length)} moving`;
}

const spanName = ([from, to]) => `${timeName(from / 1e3)} for ${timeName((to - from) / 1e3)}`;

function overview() {
  const strip = gridChart("The whole run");
  let lanes = null;
  strip.node.id = "overview";
  byId("timeline").append(strip.node);
  return (span, isWhole) => {
    strip.node.hidden = isWhole;
    if (isWhole) return;
    const grid = timeGrid(strip.width(), wholeRun, 1, 30);
    if (lanes?.columns !== grid.columns) {
      lanes = new Lanes([allRanks], wholeRun, grid.columns);
      data.bins ? lanes.addBins() : lanes.addSingles(transfers, waits);
    }
    const paint = painter();
    lanes.paint(paint, 1, grid);
    const shown = shape("path", { class: "chain", d: box(grid.xOf(span[0]), 1, Math.max(2, grid.xOf(span[1]) - grid.xOf(span[0])), 28) });
    strip.draw(strip.width(), 50, [...frameOf(grid, wholeRun), ...paint.shapes(), shown, label("all ranks", grid.x - 6, 15, "end")]);
    strip.use({
      ...grid,
      describe: (area) => `All ranks, from ${spanName(grid.timesOf(area))}: ${sharesIn(lanes, area)}`,
      choose(area) {
        const [from, to] = grid.timesOf(area);
        const margin = area.stretched ? 0 : Math.min(span[1] - span[0], (wholeRun[1] - wholeRun[0]) / 10) / 2;
        select({ time: timeRange(Math.max(0, from - margin), to + margin) });
      },
    });
  };
}

// What the lanes are drawn from, each with its opacity, and what a reader should know of that.
function layersFor(view, lanes, span, columns, chain) {
  const COARSEST_BIN = 16;
  const inView = (row) => view.isOfKind(row) && view.hasPeer(row);
  const singles = () => new Lanes(lanes, span, columns).addSingles(transfers.filter(inView), new Set([...waits.filter(inView), ...(chain ?? [])]));
  if (!data.bins) return { layers: [[singles(), 1]], remark: "" };
  const held = "the transfers and waits that the page holds";
  if (view.narrows) return { layers: [[singles(), 1]], remark: `These are only ${held}.` };
  const bins = new Lanes(lanes, span, columns).addBins();
  const steps = `in steps of ${timeName(data.bins.bin_ns / 1e3)}${data.bins.block > 1 ? ` and ${data.bins.block} ranks` : ""}`;
  return data.bins.bin_ns * bins.perNs < COARSEST_BIN ? { layers: [[bins, 1]], remark: `This is all waiting and moving, ${steps}.` }
    : { layers: [[bins, 0.25], [singles(), 1]], remark: `Pale is all waiting and moving, ${steps}. Solid is ${held}.` };
}

function laneLabels(lanes, grid) {
  return lanes.map((ranks, lane) => {
    const words = ranks.length > 1 ? `${ranks[0]}-${ranks.at(-1)}` : `rank ${ranks[0]}`;
    const made = shapeLink({ rank: rangesOf(ranks) }, ranksName(ranks), label(words, grid.x - 6, (lane + 0.5) * grid.cellHeight, "end"));
    made.tabIndex = -1;
    return made;
  });
}

// A click on a wait opens its chain. Any other area selects its ranks, its time, or both.
function timelineActions(view, lanes, grid, shares) {
  const ranksAt = (area) => [...new Set(lanes.slice(area.top, area.bottom + 1).flat())].sort((a, b) => a - b);
  const longestAt = (area, rows, startOf, endOf) => {
    const [ranks, [from, to]] = [ranksAt(area), grid.timesOf(area)];
    const here = area.stretched || ranks.length > 1 ? [] : rows.filter((row) => row.rank === ranks[0] && startOf(row) <= to && endOf(row) >= from);
    return here.reduce((best, row) => (!best || row.ns > best.ns ? row : best), null);
  };
  const waitAt = (area) => longestAt(area, waits, (wait) => wait.start_ns, (wait) => wait.end_ns);
  const transferAt = (area) => longestAt(area, view.transfers, (row) => row.ended - row.ns, (row) => row.ended);
  return {
    describe(area) {
      const [wait, row] = [waitAt(area), transferAt(area)];
      const other = row?.peer >= 0 ? ` ${row.way.op === "send" ? "to" : "from"} rank ${row.peer}` : "";
      const words = [
        wait && `waited ${timeName(wait.ns / 1e3)} for rank ${wait.late} in ${wait.call_site.call ?? "MPI"}`,
        row && `${row.envelope.call}${other} moved ${sizeName(row.bytes)} in ${timeName(row.ns / 1e3)}, ${row.way.path}`,
      ];
      return `${ranksName(ranksAt(area))}, from ${spanName(grid.timesOf(area))}: ${words.filter(Boolean).join("; ") || sharesIn(shares, area)}`;
    },
    choose(area) {
      const wait = waitAt(area);
      const isLong = area.stretched && area.right - area.left >= 3;
      const isTall = area.bottom > area.top && area.bottom - area.top + 1 < lanes.length;
      if (wait) location.hash = waitUrl(wait);
      else select({ ...(isLong && { time: timeRange(...grid.timesOf(area)) }), ...((isTall || !isLong) && { rank: rangesOf(ranksAt(area)) }) });
    },
  };
}

function timeline() {
  const showOverview = overview();
  const plot = gridChart("Timeline of waiting and moving");
  const [story, remark] = [element("div"), faint()];
  let span = wholeRun;
  const zoom = (factor) => () => {
    const [middle, half] = [(span[0] + span[1]) / 2, Math.max(50, (factor * (span[1] - span[0])) / 2)];
    const [from, to] = [Math.max(wholeRun[0], middle - half), Math.min(wholeRun[1], middle + half)];
    select({ time: from >= to || (from === wholeRun[0] && to === wholeRun[1]) ? null : timeRange(from, to) });
  };
  const controls = line("controls", element("button", { onclick: zoom(1 / 3) }, "Zoom in"), element("button", { onclick: zoom(3) }, "Zoom out"),
    faint("Drag across time or ranks to select them. Click a wait to follow it back to its cause."));
  plot.node.id = "lanes";
  byId("timeline").append(plot.node, remark, story, controls);

  return (view) => {
    const chain = state.wait === undefined ? null : chainOf(waits[state.wait]);
    const lanes = lanesShown(view, chain);
    span = spanShown(view, chain);
    plot.node.hidden = controls.hidden = !lanes.length || !(transfers.length || waits.length);
    showOverview(span, plot.node.hidden || (span === wholeRun && !view.ranks));
    story.replaceChildren(chain ? tellChain(chain) : "");
    remark.textContent = lanes.length ? "No single receipts were kept." : "No rank is selected.";
    if (plot.node.hidden) return;

    const grid = timeGrid(plot.width(), span, lanes.length, lanes.length > 16 ? 14 : lanes.length > 8 ? 22 : 36);
    const { layers, remark: words } = layersFor(view, lanes, span, grid.columns, chain);
    const paint = painter();
    const hues = new Set(layers.flatMap(([layer, opacity]) => [...layer.paint(paint, opacity, grid)]));
    const yOf = (rank) => (lanes.findIndex((ranks) => ranks.length === 1 && ranks[0] === rank) + 0.5) * grid.cellHeight;
    plot.draw(plot.width(), lanes.length * grid.cellHeight + 20,
      [...frameOf(grid, span), ...paint.shapes(), ...laneLabels(lanes, grid), ...(chain ? drawChain(chain, grid.xOf, yOf, grid.cellHeight) : [])]);
    plot.legend.replaceChildren("Up:", swatch("waiting", "waiting for another rank"), "Down, moving:", ...pathLegend(hues), faint("Height is the share of the time."));
    remark.textContent = words;
    plot.use({ ...grid, ...timelineActions(view, lanes, grid, layers[0][0]) });
  };
}
