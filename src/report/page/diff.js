// The page of two runs, side by side.

const changeHue = (change) => (change > 0 ? "loss" : "gain");
const changeName = (us) => `${us > 0 ? "+" : us < 0 ? "\u2212" : ""}${timeName(Math.abs(us))}`;
const pathName = (path) => swatch(path, path);

// One row for each call site of either run, with each run's keys as a_KEY and b_KEY.
function joined(name, timeKey) {
  const rows = new Map();
  for (const side of ["a", "b"]) {
    for (const row of data[side][name]) {
      const { site, call, op, region } = row;
      const key = JSON.stringify([site, call, op, region]);
      if (!rows.has(key)) rows.set(key, { site, call, op, region, change_us: 0 });
      for (const [column, value] of Object.entries(row)) rows.get(key)[`${side}_${column}`] = value;
      rows.get(key).change_us += side === "a" ? -row[timeKey] : row[timeKey];
    }
  }
  return [...rows.values()].sort((x, y) => Math.abs(y.change_us) - Math.abs(x.change_us));
}

function showOutcome() {
  const change = data.a.seconds && data.b.seconds ? (data.b.seconds - data.a.seconds) * 1e6 : null;
  const words = change === null ? "A and B" : !change ? "B took as long as A"
    : strong(`B took ${timeName(Math.abs(change))} ${change > 0 ? "more" : "less"} than A`, changeHue(change));
  document.title = `gpupath: ${data.a.run} and ${data.b.run}`;
  byId("outcome").append(element("h1", {}, words, element("small", {}, "gpupath diff")),
    data.a.finished && data.b.finished ? "" : note("A run that did not finish has only the time until it was last seen."),
    data.a.ranks === data.b.ranks ? "" : note("The runs have different numbers of ranks, so their sums are not alike."));
}

function showSide(side) {
  const run = data[side];
  const plain = (words) => words;
  byId(side).append(element("h2", {}, `${side.toUpperCase()}: ${programOf(run)}`), ...verdictOn(run, plain),
    ...findingList(run, run.findings.map((finding) => findingCard(finding, plain, plain))));
}

function showCallSites() {
  const both = (make, key, heading, show) => ["a", "b"].map((side) => make(`${side}_${key}`, `${heading}, ${side.toUpperCase()}`, show));
  const place = [word("site", "Call site"), word("call", "Call"), word("region", "Region")];
  const change = gauged(number("change_us", "B against A", changeName), changeHue);
  const timed = data.a.mpi_share !== null && data.b.mpi_share !== null;
  byId("calls").append(
    table("calls", [...place, change, ...both(number, "mpi_us", "In MPI", timeName), ...both(number, "late_us", "For others", timeName),
      ...both(number, "calls", "Count", countName)], 15).show(timed ? joined("calls", "mpi_us") : [], "One of the runs did not record its time in MPI."),
    line("legend", swatch("gain", "gained"), swatch("loss", "lost")));
  byId("sites").append(
    table("sites", [...place, word("op", "Op"), ...both(word, "path", "Mostly", pathName), ...both(number, "bytes", "Bytes", sizeName),
      ...both(number, "move_us", "Moving", timeName), rateColumn("a_gb_per_s", "GB/s, A", "a_timing"), rateColumn("b_gb_per_s", "GB/s, B", "b_timing")], 15)
      .show(joined("sites", "move_us"), "No calls have ended."));
}

function showChanges() {
  const rows = data.changes.map((change) => ({
    ...change,
    ...Object.fromEntries(["a", "b"].flatMap((side) => Object.entries(change[side] ?? {}).map(([key, value]) => [`${side}_${key}`, value]))),
  }));
  const side = (letter, name) => [
    word(`${letter}_path`, `Path, ${name}`, pathName), word(`${letter}_link`, "Link"),
    rateColumn(`${letter}_gb_per_s`, "GB/s", `${letter}_timing`), word(`${letter}_reason_code`, "Why"),
  ];
  byId("changes").append(
    rows.length < data.change_count ? note(`These are the ${countName(rows.length)} of ${countName(data.change_count)} whose moving time changed the most.`) : "",
    table("changes", [word("what", "What"), number("size_from", "Size from", sizeName), word("change", "Change"), ...side("a", "A"), ...side("b", "B")], 15)
      .show(rows, "No path has changed, and no bandwidth by a quarter or more."));
}

showOutcome();
showSide("a");
showSide("b");
showCallSites();
showChanges();
