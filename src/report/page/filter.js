// The filter's text, to and from a selection: an object with a list of values for each key that it has.

class Mistake extends Error {}

function readSize(text) {
  const [, digits, decimals, unit] = /^(\d+(\.\d+)?) ?(?:([KMGTP])(?:i?B)?|B?)$/i.exec(text) ?? [];
  if (decimals && !unit) return [NaN, NaN];
  const scale = 1024 ** " KMGTP".indexOf(unit?.toUpperCase() ?? " ");
  // A size with decimals stands for all that the page would show as it.
  const slack = decimals ? 0.5 / 10 ** (decimals.length - 1) : 0;
  return [Math.ceil((digits - slack) * scale), Math.floor((Number(digits) + slack) * scale)];
}

function readTime(text) {
  const [, digits, unit] = /^(\d+\.?\d*|\.\d+) ?(s|ms|[u\u00b5]s)?$/.exec(text) ?? [];
  return Array(2).fill(Math.round(digits * (unit === "ms" ? 1e6 : unit?.length === 2 ? 1e3 : 1e9)));
}

const readRank = (text) => Array(2).fill(/^\d+$/.test(text) ? Number(text) : NaN);
const RANKS = { read: readRank, takes: "ranks or ranges, such as 0-3,7" };
const SPANS = {
  rank: RANKS, peer: RANKS, from: RANKS, to: RANKS,
  size: { read: readSize, takes: "sizes or ranges, such as 8, 4K-1M or 64M-" },
  time: { read: readTime, takes: "seconds or ranges, such as 1.5-3, 20ms-40ms or 60-" },
};

// "A", "A-B", "A-" or "-B", as its least and most; null if it is none of these.
function spanOf(key, text) {
  const ends = text.split("-");
  const least = ends[0] ? SPANS[key].read(ends[0])[0] : 0;
  const highest = ends.at(-1) ? SPANS[key].read(ends.at(-1))[1] : Infinity;
  return ends.length <= 2 && ends.some(Boolean) && least <= highest ? [least, highest] : null;
}

// Every word that the page shows, by the key that selects it. A bare word has the first key that knows it.
const WORDS = Object.fromEntries(Object.entries({
  path: PATHS,
  node: [...hostOf.values()],
  gpu: report.by_rank.map((row) => row.gpu),
  link: ways.flatMap((way) => [way.link, way.any_link]),
  nic: ways.map((way) => way.nic),
  reason: [...ways, ...report.findings].map((way) => way.reason_code),
  site: [...sites.map((site) => site.site), ...report.pending.map((row) => row.site)],
  op: ["send", "recv", "collective"],
  call: [...sites, ...data.envelopes, ...report.pending].map((site) => site.call),
  region: sites.map((site) => site.region),
  comm: data.envelopes.map((envelope) => envelope.comm),
  state: ["done", "pending", "truncated", "cancelled", "failed"],
  from: ways.map((way) => way.from),
  to: ways.map((way) => way.to),
  fallback: ["fallback"],
}).map(([key, words]) => [key, [...new Set(words)].filter(Boolean)]));

const ALIASES = { ranks: "rank", host: "node", nodes: "node", bytes: "size", why: "reason", reason_code: "reason" };
const isKey = (key) => Object.hasOwn(SPANS, key) || (Object.hasOwn(WORDS, key) && key !== "fallback");

// A call may lack its "MPI_", a file stands for its call sites, and "NV*" for all that begin so.
function wordsLike(key, text) {
  const known = WORDS[key] ?? [];
  const typed = text.toLowerCase();
  const isLike = (name) => name === typed || name === `mpi_${typed}` || name.startsWith(`${typed}:`) ||
    (typed.endsWith("*") && name.startsWith(typed.slice(0, -1)));
  return known.includes(text) ? [text] : known.filter((name) => isLike(name.toLowerCase()));
}

function valuesFor(key, text) {
  const span = SPANS[key] && spanOf(key, text);
  if (span && SPANS[key] === RANKS && span[0] >= report.ranks)
    throw new Mistake(`"${text}" names no rank of this run, whose last is ${report.ranks - 1}.`);
  const values = span ? [text.replaceAll(" ", "")] : wordsLike(key, text);
  if (!values.length) throw new Mistake(SPANS[key] ? `${key} takes ${SPANS[key].takes}, and not "${text}".` : `This run has no ${key} "${text}".`);
  return values;
}

function keyOfBare(text) {
  const key = ["rank", "size", "time"].find((kind) => spanOf(kind, text)) ?? Object.keys(WORDS).find((kind) => wordsLike(kind, text).length);
  if (!key) throw new Mistake(`"${text}" is nothing in this run. Give a rank, size, time, path, node, link, reason, call or call site.`);
  return key;
}

function unquoted(token) {
  try {
    return token.startsWith('"') ? JSON.parse(token) : token;
  } catch {
    throw new Mistake(`The quotes of ${token} do not close.`);
  }
}

// "peer" and "host" are also paths, and "NIC" and "NODE" links, so they are keys only where they look like one.
function keyAt(tokens) {
  const name = tokens[0].replace(/^--/, "").toLowerCase();
  const key = Object.hasOwn(ALIASES, name) ? ALIASES[name] : name;
  const plain = PATHS.includes(tokens[0]) && tokens[1] !== "=" &&
    !(name === "peer" ? spanOf("peer", tokens[1] ?? "") : name === "host" && WORDS.node.includes(tokens[1]));
  if (tokens[0].startsWith("--") && !isKey(key)) throw new Mistake(`There is no filter ${tokens[0]}.`);
  return isKey(key) && !plain && !WORDS.link.includes(tokens[0]) ? key : null;
}

// Throws a Mistake that says what it cannot read.
function parseFilter(text) {
  const tokens = text.match(/"(?:[^"\\]|\\.)*"?|other node|[,=]|[^\s,="]+(?:(?<=\d) (?:[KMGTP]iB|B|[u\u00b5m]?s)\b[^\s,="]*)*/g) ?? [];
  const selection = {};
  while (tokens.length) {
    let key = keyAt(tokens);
    if (key) tokens.splice(0, tokens[1] === "=" ? 2 : 1);
    do {
      if (!tokens.length) throw new Mistake(`${key} needs a value.`);
      const value = unquoted(tokens.shift());
      key ??= keyOfBare(value);
      selection[key] = [...new Set([...(selection[key] ?? []), ...valuesFor(key, value)])];
    } while (tokens[0] === "," && tokens.shift());
  }
  return selection;
}

function termOf(key, values) {
  return key === "fallback" ? key : `${key} ${values.map((value) => (/[\s,="]/.test(value) ? JSON.stringify(value) : value)).join(",")}`;
}

const filterText = (selection) => Object.entries(selection).map(([key, values]) => termOf(key, values)).join(" ");
