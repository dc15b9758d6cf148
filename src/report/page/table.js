// Tables that sort and turn pages. A column's `show` is given the value and its row.

const word = (key, heading, show = String) => ({ key, heading, show, className: "" });
const number = (key, heading, show = String) => ({ key, heading, show, className: "number" });
const rateColumn = (key, heading, timing = "timing") => number(key, heading, (rate, row) => rateName(rate) + (MARKS[row[timing]] ?? ""));
// It has a bar, against the largest value in the table.
const gauged = (column, hue) => ({ ...column, hueOf: typeof hue === "string" ? () => hue : hue });

const NAME_ORDER = new Intl.Collator("en", { numeric: true });

// What is unknown comes last either way.
function sorted(rows, { key, sign }) {
  const keyed = rows.map((row) => [row[key] ?? null, row]);
  keyed.sort(([a], [b]) =>
    a === null || b === null ? (a === null) - (b === null) : sign * (typeof a === "string" ? NAME_ORDER.compare(a, b) : a - b));
  return keyed.map(([, row]) => row);
}

function cell(row, { key, show, className, hueOf, largest }) {
  const value = row[key] ?? null;
  const made = element("td", { className }, value === null ? "-" : element("data", { value }, show(value, row)));
  if (hueOf) made.append(element("span", { className: `gauge ${hueOf(value)}`, style: `--share: ${(100 * Math.abs(value)) / (largest || 1)}%` }));
  return made;
}

// `show` gives it rows, in their usual order, and `ifEmpty`. Columns with nothing in them are left out.
function table(name, allColumns, pageSize = 10) {
  const head = element("tr");
  const body = element("tbody");
  const grid = element("div", { className: "scroll" }, element("table", {}, element("thead", {}, head), body));
  const empty = faint();
  const position = element("span", { className: "position" });
  const back = element("button", { onclick: () => turnTo(first - pageSize) }, "Previous");
  const next = element("button", { onclick: () => turnTo(first + pageSize) }, "Next");
  const pager = line("pager", position, back, next);
  const node = element("div", {}, grid, pager, empty);
  let [columns, rows, first, order] = [[], [], 0, null];
  node.dataset.table = name;

  function turnTo(row) {
    const page = rows.slice(row, row + pageSize);
    first = row;
    body.replaceChildren(...page.map((one) => element("tr", {}, ...columns.map((column) => cell(one, column)))));
    back.disabled = first === 0;
    next.disabled = first + pageSize >= rows.length;
    position.textContent = `${countName(first + 1)}-${countName(first + page.length)} of ${countName(rows.length)}`;
  }

  function arrange() {
    if (order) rows = sorted(rows, order);
    for (const heading of head.children)
      heading.ariaSort = order?.key !== heading.dataset.key ? null : order.sign > 0 ? "ascending" : "descending";
    turnTo(0);
  }

  function headingOf({ key, heading, className }) {
    const onclick = () => {
      order = { key, sign: order?.key === key ? -order.sign : className === "number" ? -1 : 1 };
      arrange();
    };
    const made = element("th", { className, scope: "col" }, element("button", { onclick }, heading));
    made.dataset.key = key;
    return made;
  }

  function show(given, ifEmpty = "Nothing that is selected is here.") {
    rows = given;
    columns = allColumns
      .filter(({ key }) => rows.some((row) => (row[key] ?? null) !== null))
      .map((column) => ({ ...column, largest: column.hueOf && most(rows, (row) => Math.abs(row[column.key])) }));
    head.replaceChildren(...columns.map(headingOf));
    grid.hidden = !rows.length;
    pager.hidden = rows.length <= pageSize;
    empty.textContent = rows.length ? "" : ifEmpty;
    arrange();
    return node;
  }

  return { node, show };
}
