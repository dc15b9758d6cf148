// Charts in SVG, which the style sheet colours. What is under the cursor is said beneath them.

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

const label = (words, x, y, anchor = "middle", style = "") => shape("text", { x, y, "text-anchor": anchor, class: style }, words);
const shapeLink = (change, title, ...children) => shape("a", { href: urlFor(change), "aria-label": title }, ...children);
const box = (x, y, width, height) => `M${x} ${y}h${width}v${height}h${-width}z`;
const clamp = (value, least, highest) => Math.max(least, Math.min(highest, value));

// Many rectangles of one colour are one element.
function painter() {
  const outlines = new Map();
  return {
    fill(hue, opacity, ...place) {
      const key = `${hue} ${opacity}`;
      outlines.set(key, (outlines.get(key) ?? "") + box(...place));
    },
    shapes: () => [...outlines].map(([key, d]) => shape("path", { d, class: `paint ${key.split(" ")[0]}`, opacity: key.split(" ")[1] })),
  };
}

function chart(title) {
  const picture = shape("svg", { role: "group", "aria-label": title });
  const readout = element("p", { className: "readout", ariaLive: "polite" });
  const legend = line("legend");
  const node = element("div", { className: "chart" }, picture, readout, legend);
  const widths = new Map();
  return {
    node, picture, readout, legend,
    // Asking lays the whole page out, so the answer is kept.
    width() {
      if (!widths.has(innerWidth)) widths.set(innerWidth, Math.max(240, node.parentNode.clientWidth));
      return widths.get(innerWidth);
    },
    draw(width, height, shapes) {
      picture.setAttribute("viewBox", `0 0 ${width} ${height}`);
      picture.replaceChildren(...shapes);
      readout.textContent = "";
    },
  };
}

// A chart of cells, in which the pointer or the keys mark an area. After drawing, give `use` a grid:
// where it lies, its `columns` and `rows`, the `stride` of a key, and what to `describe` and `choose`.
// Those two get the first and last column and row, and whether the area was `stretched`.
function gridChart(title) {
  const made = chart(`${title}. The arrow keys move the cursor, with Shift they stretch it, and Enter selects.`);
  const { picture } = made;
  const cursor = shape("path", { class: "cursor" });
  let [grid, at, anchor] = [null, [0, 0], null];

  function area(columnsWide) {
    const from = anchor ?? at;
    const [left, top] = [0, 1].map((axis) => Math.min(from[axis], at[axis]));
    const [right, bottom] = [0, 1].map((axis) => Math.max(from[axis], at[axis]));
    const stretched = (right - left) * grid.cellWidth > 4 || bottom > top;
    return { left, right: Math.min(right + columnsWide - 1, grid.columns - 1), top, bottom, stretched };
  }

  function moveTo(column, row, columnsWide) {
    at = [clamp(column, 0, grid.columns - 1), clamp(row, 0, grid.rows - 1)];
    const marked = area(columnsWide);
    cursor.setAttribute("d", box(grid.x + marked.left * grid.cellWidth, grid.y + marked.top * grid.cellHeight,
      (marked.right - marked.left + 1) * grid.cellWidth, (marked.bottom - marked.top + 1) * grid.cellHeight));
    made.readout.textContent = grid.describe(marked);
  }

  function choose(columnsWide) {
    const marked = area(columnsWide);
    anchor = null;
    grid.choose(marked);
  }

  // Returns whether the pointer is on a cell.
  function follow(event) {
    const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
    const [column, row] = [Math.floor((x - grid.x) / grid.cellWidth), Math.floor((y - grid.y) / grid.cellHeight)];
    const inside = column >= 0 && column < grid.columns && row >= 0 && row < grid.rows;
    if (inside || event.buttons) moveTo(column, row, 1);
    return inside;
  }

  let dragging = false;
  picture.tabIndex = 0;
  picture.onpointermove = follow;
  picture.onpointerdown = (event) => {
    anchor = null;
    if (event.button || !follow(event)) return;
    [anchor, dragging] = [at, true];
    picture.setPointerCapture(event.pointerId);
  };
  picture.onpointerup = () => {
    if (dragging) choose(1);
    dragging = false;
  };
  picture.onpointercancel = () => ([anchor, dragging] = [null, false]);
  picture.onpointerleave = picture.onblur = () => cursor.removeAttribute("d");
  picture.onkeydown = (event) => {
    const step = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (event.target !== picture || event.altKey || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (!step) return choose(grid.stride);
    anchor = event.shiftKey ? anchor ?? at : null;
    moveTo(at[0] + step[0] * grid.stride, at[1] + step[1], grid.stride);
  };

  made.use = (given) => {
    [grid, anchor] = [given, null];
    at = [Math.min(at[0], grid.columns - 1), Math.min(at[1], grid.rows - 1)];
    cursor.removeAttribute("d");
    picture.append(cursor);
  };
  return made;
}

const pathLegend = (paths) => PATHS.filter((path) => paths.has(path)).map((path) => link(swatch(path, path), { path }));
