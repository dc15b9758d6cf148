// The verdict on a whole run, and its findings. `link` makes words select something, where the page can.

function tile(name, label, headline, ...more) {
  const made = element("div", { className: "tile" }, element("h3", {}, label), headline, ...more);
  made.dataset.tile = name;
  return made;
}

const strong = (words, className = "") => element("strong", { className }, words);
const paragraph = (...words) => element("p", {}, ...words);

// Each part is a hue, an amount and its label.
function stackedBar(parts) {
  const whole = sum(parts, ([, amount]) => amount);
  const shown = parts.filter(([, amount]) => amount > 0);
  const piece = ([hue, amount]) => element("span", { className: hue, style: `flex: ${(100 * amount) / whole}` });
  return [element("div", { className: "bar" }, ...shown.map(piece)), line("", ...shown.map(([hue, , label]) => swatch(hue, label)))];
}

function endingTile(run) {
  const faults = [
    run.circle.length && `These ranks wait for each other: ${[...run.circle.slice(0, 16), run.circle.length > 16 ? "..." : run.circle[0]].join(", ")}.`,
    run.pending_count && `${counted(run.pending_count, "transfer")} had not ended.`,
    run.failed && `${counted(run.failed, "transfer")} failed.`,
    run.truncated && `${counted(run.truncated, "message")} did not fit.`,
  ].filter(Boolean);
  const length = run.seconds ? `${run.finished ? "in" : "after"} ${secondsName(run.seconds)}` : "";
  const headline = `${run.finished ? "Finished" : run.circle.length ? "Stuck" : "Not finished"} ${length}`;
  return tile("ending", "How it ended", strong(headline, faults.length || !run.finished ? "loss" : ""),
    paragraph(faults.join(" ") || (run.finished ? "Every rank got through MPI_Finalize." : "It is running, or it hung, aborted or was killed.")));
}

function timeTile(run) {
  const { mpi_share: inMpi, wait_share: waiting } = run;
  if (inMpi === null) return tile("time", "Time in MPI", strong("Not recorded"));
  const part = (hue, share, words) => [hue, share, `${shareName(share)} ${words}`];
  return tile("time", "Time in MPI, of all ranks", strong(shareName(inMpi)), ...stackedBar([
    part("waiting", waiting, "waiting"), part("ink", inMpi - waiting, "other MPI"), part("rest", 1 - inMpi, "outside"),
  ]));
}

function bytesTile(run, link) {
  const parts = PATHS.map((path) => {
    const bytes = sum(run.paths, (row) => ((row.path ?? "unobserved") === path ? row.bytes : 0));
    return [path, bytes, link(`${path} ${sizeName(bytes)}`, { path })];
  });
  const messages = counted(sum(run.paths, (row) => row.messages), "message");
  return tile("bytes", `Bytes by path, in ${messages}`, strong(sizeName(sum(parts, ([, bytes]) => bytes))), ...stackedBar(parts));
}

function verdictOn(run, link) {
  const { arguments: words, job, mpi, started } = run.identity;
  const about = [counted(run.ranks, "rank"), job && `job ${job}`, started, mpi?.split(",")[0], `run ${run.run}`, run.filter && `only ${run.filter}`];
  return [
    faint([words.length && [programOf(run), ...words].join(" "), ...about].filter(Boolean).join(" \u00b7 ")),
    element("div", { className: "tiles" }, endingTile(run), timeTile(run), bytesTile(run, link),
      tile("links", "Direct links", paragraph(run.nvlink), paragraph(run.gdr))),
    ...(run.simulated ? [note("These GPUs are simulated: the speeds mean nothing.")] : []),
    ...run.warnings.map((warning) => note(`Note: ${warning}.`)),
  ];
}

const programOf = (run) => run.identity.program?.split("/").pop() ?? `Run ${run.run}`;

// `title` wraps the heading's words.
function findingCard(finding, link, title) {
  const labelled = (label, ...words) => paragraph(element("b", {}, `${label}: `), ...words);
  const site = (place) => link(place, { site: place });
  const cause = finding.cause_rank === null ? [] : [
    " Cause: ", link(`rank ${finding.cause_rank}`, { rank: finding.cause_rank }),
    ...(finding.cause_host ? [" on ", link(finding.cause_host, { node: finding.cause_host })] : []),
    finding.cause_gpu ? `, ${finding.cause_gpu}` : "", ...(finding.cause_site ? [", before ", site(finding.cause_site)] : []), ".",
  ];
  return element("article", { className: "finding" },
    element("div", { className: "cost" }, strong(secondsName(finding.lost_s), "loss"), finding.share === null ? "lost" : `${shareName(finding.share)} lost`),
    element("div", {},
      element("h3", {}, title(finding.title), finding.guess ? " (a guess)" : ""),
      labelled("Where", finding.where, ...(finding.site ? [", most at ", site(finding.site)] : []), ".", ...cause),
      labelled("Evidence", `${finding.evidence}.`), labelled("Fix", sentence(finding.fix), ".")));
}

// The first few, and the rest folded away.
function findingList(run, cards) {
  const FIRST = 3;
  if (!cards.length) return [note(run.if_no_findings)];
  const rest = cards.slice(FIRST);
  return [...cards.slice(0, FIRST), rest.length ? element("details", {}, element("summary", {}, `${rest.length} more`), ...rest) : ""];
}
