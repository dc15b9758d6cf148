// The page of one run. Whenever the URL changes, every view is shown its selection.

// A finding about waiting selects its cause, and opens the wait that best shows it.
function stateOfFinding(finding, number) {
  if (finding.cause_rank === null) {
    const place = finding.reason_code ? { reason: finding.reason_code } : { site: finding.site };
    const who = ["slow_link", "slow_spell"].includes(finding.code) && finding.ranks.length === 1 ? { to: finding.rank } : { rank: rangesOf(finding.ranks) };
    return { selection: changed({ ...who, ...place }, {}), finding: number };
  }
  const caused = waits.filter((wait) => rootOf(wait).late === finding.cause_rank && wait.end_ns >= finding.from_s * 1e9);
  const fit = (wait) => 2 * (rootOf(wait).late_site.site === finding.cause_site) + (wait.rank === finding.rank);
  const [wait] = caused.sort((a, b) => fit(b) - fit(a) || b.ns - a.ns);
  const who = finding.cause_scope === "node" && finding.cause_host ? { node: finding.cause_host } : { rank: finding.cause_rank };
  return { selection: changed(who, {}), finding: number, wait: wait?.number };
}

function verdictAndFindings() {
  const states = report.findings.map(stateOfFinding);
  // These are about the whole run, so their links start afresh.
  const afresh = (words, change) => element("a", { href: urlOf({ selection: changed(change, {}) }), onclick: revealViews }, words);
  const cards = report.findings.map((finding, number) =>
    findingCard(finding, afresh, (words) => element("a", { href: urlOf(states[number]), onclick: revealViews }, `${number + 1}. ${words}`)));
  document.title = `gpupath: ${programOf(report)}`;
  byId("verdict").append(element("h1", {}, programOf(report), element("small", {}, "gpupath report")), ...verdictOn(report, afresh));
  byId("findings").querySelector("div").append(...findingList(report, cards));
  if (cards.length) byId("findings").querySelector("h2").append(element("small", {}, "by the time that the worst rank is estimated to have lost"));
  return (view) => report.findings.forEach((finding, number) => {
    cards[number].ariaCurrent = String(state.finding === number);
    cards[number].classList.toggle("elsewhere", Boolean(view.ranks) && ![finding.cause_rank, ...finding.ranks].some((rank) => view.ranks.has(rank)));
  });
}

function revealViews() {
  setTimeout(() => document.querySelector("main").scrollIntoView());
}

function selectionBar() {
  const [form, input] = [byId("selection"), byId("filter")];
  const complain = (words) => {
    byId("mistake").textContent = words;
    input.ariaInvalid = String(Boolean(words));
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    try {
      location.hash = urlOf({ selection: parseFilter(input.value) });
      complain("");
    } catch (error) {
      if (!(error instanceof Mistake)) throw error;
      complain(error.message);
    }
  };
  for (const section of document.querySelectorAll("section")) {
    section.tabIndex = -1;
    const onclick = () => {
      section.scrollIntoView();
      section.focus();
    };
    if (section.dataset.menu) form.querySelector("nav").append(element("button", { type: "button", onclick }, section.dataset.menu));
  }
  const chip = (words, href) => element("a", { className: "chip", href, title: "Remove" }, words.length > 60 ? `${words.slice(0, 57)}...` : words);
  return () => {
    const chips = Object.entries(state.selection).map(([key, values]) => chip(termOf(key, values), urlFor({ [key]: null })));
    if (state.wait !== undefined) chips.push(chip("chain", urlFor({})));
    input.value = state.unread ?? filterText(state.selection);
    complain(state.mistake ?? "");
    byId("chips").replaceChildren(...chips, ...(chips.length > 1 ? [element("a", { href: urlOf({ selection: {} }) }, "Show everything")] : []));
  };
}

const views = [
  verdictAndFindings(), selectionBar(), showCaveats, pendingTable(), timeline(), waitTable(), rankTables(), pairTable(), heatMap(), sizeChart(),
  nodeDrawing(), pathTables(), siteTables(), transferTable(),
];

// The section that was in use stays where it is on the screen, and keeps the focus.
function showAll() {
  const section = document.activeElement.closest("main section");
  const top = section?.getBoundingClientRect().top;
  state = stateOfUrl();
  const view = viewOf(state.selection);
  view.pairs = pairsOf(view);
  view.worst = ranksAndNodes(view);
  for (const show of views) show(view);
  if (!section) return;
  scrollBy(0, section.getBoundingClientRect().top - top);
  if (!section.contains(document.activeElement)) section.focus({ preventScroll: true });
}

let widthShown = innerWidth;
addEventListener("hashchange", showAll);
addEventListener("resize", () => {
  if (widthShown !== (widthShown = innerWidth)) showAll();
});
showAll();
