// Bandwidth against size of message, with a curve for each path and link.

function sizeChart() {
  const [LEFT, RIGHT, TOP, BOTTOM, HEIGHT] = [48, 70, 24, 22, 390];
  const SIZE_CLASSES = 66;
  const plot = chart("Bandwidth against size of message");
  const remark = faint();
  const meanOf = (point) => point.bytes / point.count;
  const rangeOf = (values) => [Math.floor(Math.min(...values) - 0.01), Math.ceil(Math.max(...values) + 0.01)];
  byId("sizes").append(plot.node, remark);

  function dot(point, x, y) {
    const least = sizeFrom(point.first.size_class);
    const words = `${point.path} ${point.any_link ?? ""}: ${counted(point.count, "message")} of about ${sizeName(Math.round(meanOf(point)))}, ` +
      `${RATES[0].show(point.gb_per_s, point)} GB/s${point.expected_low ? `, expected ${expectedName(point.expected_low, point)}` : ""}`;
    const made = shapeLink({ path: point.path, link: point.any_link, size: `${least}-${2 * least - 1}` }, words,
      shape("circle", { cx: x, cy: y, r: 4.5, class: `${point.path} ${point.timing in MARKS ? "hollow" : ""}` }));
    made.onpointerenter = made.onfocus = () => (plot.readout.textContent = words);
    return made;
  }

  return (view) => {
    const sized = view.messages.filter((row) => row.size_class !== ANY_SIZE);
    const sums = addUp(sized, (row) => ROW_OF.sizes[row.way.number] * SIZE_CLASSES + row.size_class);
    const points = labelled(sums, "way", "any_link").filter((point) => point.gb_per_s).sort((a, b) => meanOf(a) - meanOf(b));
    plot.node.hidden = !points.length;
    remark.textContent = sized.length < view.messages.length ? "By rank, the page has the sizes only of the pairs that the findings point to."
      : points.length ? "" : "No such message was timed.";
    if (!points.length) return;

    const width = plot.width();
    const [left, right] = rangeOf(points.map((point) => Math.log2(meanOf(point))));
    const [low, high] = rangeOf(points.flatMap((point) => [point.gb_per_s, point.expected_low ?? point.gb_per_s]).map(Math.log10));
    const xOf = (bytes) => LEFT + ((Math.log2(bytes) - left) / (right - left)) * (width - LEFT - RIGHT);
    const yOf = (rate) => HEIGHT - BOTTOM - ((Math.log10(rate) - low) / (high - low)) * (HEIGHT - TOP - BOTTOM);
    const shapes = [label("GB/s", LEFT - 6, 8, "end")];
    for (let power = low; power <= high; power++)
      shapes.push(shape("path", { class: "grid", d: `M${LEFT} ${yOf(10 ** power)}H${width - RIGHT}` }),
        label(Number(`1e${power}`), LEFT - 6, yOf(10 ** power), "end"));
    for (let power = Math.max(left, 0); power <= right; power += Math.ceil((70 * (right - left)) / (width - LEFT - RIGHT)))
      shapes.push(shape("path", { class: "grid", d: `M${xOf(2 ** power)} ${TOP}V${HEIGHT - BOTTOM}` }), label(sizeName(2 ** power), xOf(2 ** power), HEIGHT - 8));

    const curveOf = (point) => ROW_OF.sizes[point.first.way.number];
    for (const curve of new Set(points.map(curveOf))) {
      const own = points.filter((point) => curveOf(point) === curve);
      const [last, hue] = [own.at(-1), own[0].path];
      const through = (key) => own.filter((point) => point[key]).map((point) => `${xOf(meanOf(point))} ${yOf(point[key])}`);
      shapes.push(shape("path", { class: `curve ${hue}`, d: `M${through("gb_per_s").join("L")}` }),
        label(last.any_link ?? "", xOf(meanOf(last)) + 9, yOf(last.gb_per_s), "start"));
      // The short ends show an expectation that has only one point.
      if (through("expected_low").length)
        shapes.push(shape("path", { class: `curve dashed ${hue}`, d: `M${through("expected_low")[0]}m-8 0L${through("expected_low").join("L")}h8` }));
    }
    plot.draw(width, HEIGHT, [...shapes, ...points.map((point) => dot(point, xOf(meanOf(point)), yOf(point.gb_per_s)))]);
    plot.legend.replaceChildren(...pathLegend(new Set(points.map((point) => point.path))), faint("Dashed: the least expected. Hollow: timed as * or +."));
  };
}
