// The page, from top to bottom.

function note(text) {
  return element("p", { className: "note" }, text);
}

function showHeading() {
  document.title = `gpupath ${report.run}`;
  addTo("about", `Run ${report.run}, ${countName(report.ranks)} rank${report.ranks === 1 ? "" : "s"}`,
    report.seconds ? `, ${timeName(report.seconds * 1e6)}` : "", report.filter ? `; only ${report.filter}` : "");
  addTo("notes", ...[
    report.simulated && "These GPUs are simulated: the speeds mean nothing.",
    report.failed && `${countName(report.failed)} sends, receives and collectives FAILED.`,
    report.truncated && `${countName(report.truncated)} messages were truncated.`,
    ...report.warnings,
  ].filter(Boolean).map(note));
}

function showPending() {
  if (!report.pending.length) return;
  document.getElementById("pending").hidden = false;
  if (report.circle.length)
    addTo("pending", note(`Each of these ranks waits for the next: ${[...report.circle, report.circle[0]].join(", ")}. ` +
      "If a second report shows the same, it is a deadlock."));
  addTo("pending", table([
    number("rank", "Rank"), number("thread", "Thread"), word("call", "Call"), number("peer", "Peer"), word("comm", "Comm"), word("comm_name", "Name"),
    number("tag", "Tag"), number("bytes", "Bytes", sizeName), number("start_us", "Posted at", timeName),
    word("site", "Call site"), answer("blocked", "Blocked"), prose("why", "Why"),
  ], report.pending, 10).node);
}

function showFindings() {
  const line = (label, text) => element("p", {}, element("b", {}, `${label}: `), `${text}.`);
  addTo("findings", ...report.findings.map((finding, index) => {
    const share = finding.share === null ? "" : ` (${(100 * finding.share).toFixed(1)}% of the run)`;
    return element("div", { className: "finding" },
      element("h3", {}, `${index + 1}. About ${timeName(finding.lost_s * 1e6)}${share} lost: ${finding.title}`),
      line("Where", finding.where + (finding.site ? `, most at ${finding.site}` : "")),
      line("Evidence", finding.evidence), line("Fix", finding.fix));
  }));
  addTo("findings", report.findings.length
    ? faint("Each time is an estimate, for the rank that lost the most.")
    : element("p", { className: report.finished ? "healthy" : "note" }, report.if_no_findings));
}

function showPaths() {
  const columns = [word("link", "Link"), number("messages", "Messages", countName), ...amountColumns, rateColumn, expectedColumn];
  addTo("paths", element("p", {}, element("b", {}, report.nvlink)),
    report.paths.length ? table([pathColumn("Path"), ...columns, prose("reason", "Why")], report.paths).node : "",
    folded("By link", [word("from", "From"), word("to", "To"), pathColumn("Path"), word("nic", "NIC"), ...columns], report.links),
    folded("Links that carried nothing",
      [word("between", "Between"), word("link", "Link"), number("nodes", "Nodes"), prose("reason", "Why")], report.idle),
    folded("NVML's counters of NVLink", [
      word("host", "Host"), word("gpu", "GPU"), number("sent", "Sent", sizeName), number("nvml_sent", "By NVML", sizeName),
      number("received", "Received", sizeName), number("nvml_received", "By NVML", sizeName), answer("agrees", "Agrees"),
    ], report.counters));
}

// As an image, the drawing's styles and names cannot touch the page.
function showMachines() {
  if (!report.machines.length) {
    addTo("machine", faint("These receipts describe no machine: a rank records its own when it first has a device buffer."));
    return;
  }
  const picture = element("img", { alt: "The node's GPUs, NICs and links, with the bytes on each" });
  const choice = element("select", { id: "node" }, ...report.machines.map(({ host }) => element("option", {}, host ?? "?")));
  choice.onchange = () => {
    picture.src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(report.machines[choice.selectedIndex].svg)}`;
  };
  choice.onchange();
  const some = report.machine_count > report.machines.length ? faint(`The busiest of ${countName(report.machine_count)} nodes.`) : "";
  addTo("machine", element("div", { className: "controls" }, element("label", {}, "Node ", choice), some), picture);
}

function showSites() {
  const seconds = (key, heading) => number(key, heading, (time) => timeName(time * 1e6));
  const columns = [
    word("op", "Op"), word("region", "Region"), pathColumn("Mostly"), number("transfers", "Count", countName), ...amountColumns,
    number("late_us", "For others", timeName), rateColumn, expectedColumn, word("where", "Ranks"),
  ];
  addTo("sites",
    report.sites.length ? table([word("site", "Call site"), word("call", "Call"), ...columns], report.sites, 10).node : faint("No calls have ended."),
    folded("By region", columns, report.regions),
    folded("Time in MPI, by call", [
      word("site", "Call site"), word("call", "Call"), word("region", "Region"), number("calls", "Count", countName),
      number("mpi_us", "In MPI", timeName), number("late_us", "For others", timeName), word("where", "Ranks"),
    ], report.calls),
    folded("Time in MPI, by rank", [
      number("rank", "Rank"), word("host", "Host"), word("gpu", "GPU"), seconds("mpi_s", "In MPI"),
      seconds("wait_s", "For others"), seconds("caused_s", "Cost others"),
    ], report.by_rank));
}

function readTransfers() {
  const { keys, rows } = report.transfers;
  const transfers = rows.map((values) => Object.fromEntries(keys.map((key, index) => [key, values[index]])));
  let end = 0;
  for (const row of transfers) {
    row.why = row.state === "done" ? row.reason_code : row.state;
    row.end_us = row.start_us + (row.wait_us ?? 0) + (row.move_us ?? 0);
    end = Math.max(end, row.end_us);
  }
  transfers.filter((row) => row.state === "pending").forEach((row) => (row.end_us = end));
  return transfers.sort((a, b) => a.start_us - b.start_us);
}

{
  const transfers = readTransfers();
  showHeading();
  showPending();
  showFindings();
  showPaths();
  showMachines();
  showMatrix();
  showSizes();
  showSites();
  showTimeline(transfers, showTransfers(transfers));
}
