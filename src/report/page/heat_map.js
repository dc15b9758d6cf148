// The heat map of pairs of ranks.

const SHADES = [0.14, 0.32, 0.52, 0.76, 1];
const SPEED_STEPS = [0.8, 0.5, 0.25, 0.1];

// Each shade has a quarter of the next one's amount.
function byAmount(hue, key, nameOf) {
  return (cells) => {
    const largest = most(cells, (one) => one[key]);
    const shadeOf = (amount) => SHADES[clamp(SHADES.length - 1 - Math.floor(Math.log(largest / amount) / Math.log(4)), 0, SHADES.length - 1)];
    return {
      paint: (one) => (one[key] ? [hue, shadeOf(one[key])] : ["rest", 1]),
      figure: (one) => nameOf(one[key]),
      legend: largest ? SHADES.map((shade, index) => swatch(hue, `to ${nameOf(Math.ceil(largest / 4 ** (SHADES.length - 1 - index)))}`, shade)) : ["None."],
    };
  };
}

const speedOf = (pair) => (pair.ratedBytes && pair.ratedNs ? pair.longestNs / pair.ratedNs : Infinity);
const slowestIn = (one) => one.pairs.reduce((worst, pair) => (speedOf(pair) < speedOf(worst) ? pair : worst));
const pathOfCell = (one) => addUp(one.pairs.flatMap((pair) => pair.rows), () => 0)[0].path;

const HEAT = {
  bytes: { title: "Bytes", scale: byAmount("plain", "bytes", sizeName) },
  speed: {
    title: "Bandwidth against expected",
    scale: () => ({
      paint(one) {
        const speed = speedOf(slowestIn(one));
        const steps = SPEED_STEPS.filter((step) => speed < step).length;
        return speed === Infinity ? ["rest", 1] : steps ? ["loss", SHADES[steps]] : ["plain", SHADES[2]];
      },
      figure: (one) => `${rateName(slowestIn(one).gb_per_s ?? 0)} GB/s`,
      legend: [swatch("rest", "nothing is expected"), swatch("plain", "as expected", SHADES[2]),
        ...SPEED_STEPS.map((step, index) => swatch("loss", `under ${100 * step}%`, SHADES[index + 1]))],
    }),
  },
  waiting: { title: "Waiting", scale: byAmount("waiting", "late_us", timeName) },
  path: {
    title: "Path",
    scale(cells) {
      for (const one of cells) one.path = pathOfCell(one);
      return { paint: (one) => [one.path, 1], figure: (one) => one.path, legend: pathLegend(new Set(cells.map((one) => one.path))) };
    },
  },
};

// Each axis has the ranks that are in some pair, so that selecting zooms in.
function cellsOf(pairs) {
  const MOST_BLOCKS = 64;
  const [rows, columns] = ["from", "to"].map((end) => inBlocks([...new Set(pairs.map((pair) => pair[end]))].sort((a, b) => a - b), MOST_BLOCKS));
  const [rowOf, columnOf] = [rows, columns].map((blocks) => new Map(blocks.flatMap((ranks, block) => ranks.map((rank) => [rank, block]))));
  const cells = new Map();
  for (const pair of pairs) {
    const [row, column] = [rowOf.get(pair.from), columnOf.get(pair.to)];
    let one = cells.get(row * MOST_BLOCKS + column);
    if (!one) cells.set(row * MOST_BLOCKS + column, (one = { row, column, pairs: [], bytes: 0, late_us: 0 }));
    one.pairs.push(pair);
    one.bytes += pair.bytes;
    one.late_us += pair.late_us;
  }
  return { rows, columns, cells: [...cells.values()] };
}

function heatMap() {
  const [LEFT, TOP] = [44, 32];
  const map = gridChart("Heat map of pairs of ranks");
  const onchange = () => (location.hash = urlOf({ ...state, heat: choice.value }));
  const choice = element("select", { onchange }, ...Object.entries(HEAT).map(([value, { title }]) => element("option", { value }, title)));
  const remark = faint();
  byId("heat").append(line("controls", element("label", {}, "Colour by ", choice)), map.node, remark);

  return (view) => {
    const { rows, columns, cells } = cellsOf(view.pairs);
    choice.value = Object.hasOwn(HEAT, state.heat) ? state.heat : "bytes";
    map.node.hidden = !cells.length;
    remark.textContent = !cells.length ? "No such message was delivered." : rows[0].length * columns[0].length === 1 ? ""
      : `A cell is ${rows[0].length} by ${columns[0].length} ranks, and has its slowest pair's bandwidth. Click or drag to zoom in.`;
    if (!cells.length) return;
    const scale = HEAT[choice.value].scale(cells);
    const width = map.width();
    const [cellWidth, cellHeight] = [Math.min((width - LEFT) / columns.length, 110), Math.min(340 / rows.length, 60)];
    const gap = Math.min(cellWidth, cellHeight) > 8 ? 1 : 0;
    const paint = painter();
    const words = [label("to", LEFT + (columns.length * cellWidth) / 2, 7), label("from", LEFT - 6, TOP - 9, "end")];
    for (const one of cells) {
      const [x, y] = [LEFT + one.column * cellWidth, TOP + one.row * cellHeight];
      const [hue, shade] = scale.paint(one);
      paint.fill(hue, shade, x, y, cellWidth - gap, cellHeight - gap);
      if (cellWidth > 62 && cellHeight > 16)
        words.push(label(scale.figure(one), x + cellWidth / 2, y + cellHeight / 2, "middle", shade > 0.6 && hue !== "rest" ? "on-dark" : "on-pale"));
    }
    const spaced = (blocks, room) => blocks.map((ranks, index) => [ranks[0], index]).filter(([, index]) => index % Math.ceil(room) === 0);
    for (const [rank, index] of spaced(columns, 34 / cellWidth)) words.push(label(rank, LEFT + (index + 0.5) * cellWidth, TOP - 9));
    for (const [rank, index] of spaced(rows, 16 / cellHeight)) words.push(label(rank, LEFT - 6, TOP + (index + 0.5) * cellHeight, "end"));
    const ground = shape("path", { class: "ground", d: box(LEFT, TOP, columns.length * cellWidth, rows.length * cellHeight) });
    map.draw(width, TOP + rows.length * cellHeight + 6, [ground, ...paint.shapes(), ...words]);
    map.legend.replaceChildren(element("b", {}, HEAT[choice.value].title), ...(choice.value === "waiting" && !view.knowsWaits ? ["Not known."] : scale.legend));

    const endsOf = ({ left, right, top, bottom }) => [rows.slice(top, bottom + 1).flat(), columns.slice(left, right + 1).flat()];
    map.use({
      x: LEFT, y: TOP, cellWidth, cellHeight, columns: columns.length, rows: rows.length, stride: 1,
      describe(area) {
        const inside = cells.filter(({ row, column }) => row >= area.top && row <= area.bottom && column >= area.left && column <= area.right);
        const [all] = addUp(inside.flatMap((one) => one.pairs).flatMap((pair) => pair.rows), () => 0);
        const waited = view.knowsWaits ? `; ${timeName(sum(inside, (one) => one.late_us))} of waiting` : "";
        return `${endsOf(area).map(ranksName).join(" to ")}: ${!all ? "nothing" :
          `${sizeName(all.bytes)} in ${counted(all.count, "message")}, mostly ${all.path}${waited}`}`;
      },
      choose(area) {
        const [from, to] = endsOf(area).map(rangesOf);
        select({ from, to });
      },
    });
  };
}
