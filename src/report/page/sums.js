// Adds rows up. A sum has the keys of the same row in `--json`.

const TIMINGS = ["whole", "gpu_copies", "includes_wait"];

class Sum {
  constructor(first) {
    this.first = first;
    this.rows = [];
    this.count = this.bytes = this.moveNs = this.waitNs = this.mpiNs = this.timedBytes = 0;
    // Of the messages that have an expected bandwidth.
    this.ratedBytes = this.ratedNs = this.longestNs = this.shortestNs = 0;
  }

  add(row) {
    const { way } = row;
    if (way.part === "waiting") {
      this.waitNs += row.ns;
      return;
    }
    this.count += row.count;
    if (way.part === "mpi") {
      this.mpiNs += row.ns;
      return;
    }
    this.rows.push(row);
    this.bytes += row.bytes;
    this.moveNs += row.ns;
    this.timedBytes += way.timed ? row.bytes : 0;
    if (!way.low) return;
    this.ratedBytes += row.bytes;
    this.ratedNs += row.ns;
    this.longestNs += row.count * way.start_ns + row.bytes / way.low;
    this.shortestNs += row.count * way.start_ns + row.bytes / way.high;
  }

  // The value of a way's key that has the most of something.
  leading(key, amountOf) {
    const amounts = new Map();
    for (const row of this.rows) amounts.set(row.way[key], (amounts.get(row.way[key]) ?? 0) + amountOf(row));
    return [...amounts].reduce((best, other) => (other[1] > best[1] ? other : best), [null, -1])[0];
  }

  expected(ns) {
    return this.ratedBytes && this.timedBytes >= Math.floor(this.bytes / 2) ? this.ratedBytes / ns : null;
  }

  get path() { return this.leading("path", (row) => row.bytes + 1); }
  get timing() { return TIMINGS[most(this.rows, (row) => TIMINGS.indexOf(row.way.timing))]; }
  get move_us() { return this.moveNs / 1e3; }
  get late_us() { return this.waitNs / 1e3; }
  get mpi_us() { return this.mpiNs / 1e3; }
  // A time that includes waiting already has it.
  get spent_us() { return (this.moveNs + (this.timing === "includes_wait" && !this.timedBytes ? 0 : this.waitNs)) / 1e3; }
  get gb_per_s() { return this.moveNs && this.bytes ? this.bytes / this.moveNs : null; }
  get expected_low() { return this.expected(this.longestNs); }
  get expected_high() { return this.expected(this.shortestNs); }
  get over_us() { return this.ratedBytes ? Math.max(0, this.ratedNs - this.longestNs) / 1e3 : null; }
}

function addUp(rows, keyOf, Kind = Sum) {
  const sums = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    let found = sums.get(key);
    if (!found) sums.set(key, (found = new Kind(row)));
    found.add(row);
  }
  return [...sums.values()];
}

// A pair is explained by the way in which it moved for the longest.
class Pair extends Sum {
  get from() { return this.first.from; }
  get to() { return this.first.to; }
  get lost_us() { return this.late_us + this.over_us; }
  get way() { return ways[this.leading("number", (row) => row.ns + 1)] ?? {}; }
  get path() { return this.way.path; }
  get link() { return this.way.link; }
  get why() { return this.way.why && `${this.way.why}${this.way.fix ? `. Fix: ${this.way.fix}` : ""}`; }
}

function pairsOf(view) {
  const known = view.messagesByRank.filter((row) => row.peer !== NO_RANK && row.peer < report.ranks);
  const pairs = addUp(known.concat(view.waitingByPair), (row) => row.from * report.ranks + row.to, Pair);
  for (const pair of pairs) pair.known_late_us = view.knowsWaits ? pair.late_us : null;
  return pairs.filter((pair) => pair.count).sort((a, b) => b.lost_us - a.lost_us || b.moveNs - a.moveNs);
}

// Gives each sum some keys of its first row's way or site.
function labelled(sums, part, ...keys) {
  for (const one of sums) keys.forEach((key) => (one[key] = one.first[part][key]));
  return sums.filter((one) => one.count);
}
