// Waiting and moving, added up in the cells of a timeline: a lane of ranks by a column of time.

const PARTS = ["waiting", ...PATHS];

// A cell has, for each part, the share of its ranks' time that the part took.
class Lanes {
  constructor(lanes, span, columns) {
    Object.assign(this, { lanes, span, columns });
    this.perNs = columns / (span[1] - span[0]);
    this.shares = new Float32Array(lanes.length * columns * PARTS.length);
    this.lanesOf = new Map();
    lanes.forEach((ranks, lane) => ranks.forEach((rank) => this.lanesOf.set(rank, [...(this.lanesOf.get(rank) ?? []), lane])));
  }

  spread(lane, part, fromNs, toNs, weight) {
    const from = Math.max(0, (fromNs - this.span[0]) * this.perNs);
    const to = Math.min(this.columns, (toNs - this.span[0]) * this.perNs);
    for (let column = Math.floor(from); column < to; column++)
      this.shares[(lane * this.columns + column) * PARTS.length + part] += weight * (Math.min(to, column + 1) - Math.max(from, column));
  }

  addSingles(someTransfers, someWaits) {
    const add = (row, part, end) => this.lanesOf.get(row.rank)?.forEach((lane) =>
      this.spread(lane, part, end - Math.max(row.ns, 1), end, 1 / this.lanes[lane].length));
    for (const row of someTransfers) if (row.way.own && hasEnded(row) && row.way.path) add(row, Math.max(1, PARTS.indexOf(row.way.path)), row.ended);
    for (const wait of someWaits) add(wait, 0, wait.end_ns);
    return this;
  }

  addBins() {
    const { block, count, from_ns: origin, bin_ns: binNs, steps, cells } = data.bins;
    const parts = data.bins.paths.map((path) => PARTS.indexOf(path ?? "unobserved"));
    const digit = (at) => cells.charCodeAt(at) - "0".charCodeAt(0);
    const [first, end] = [Math.floor((this.span[0] - origin) / binNs), Math.ceil((this.span[1] - origin) / binNs)].map((bin) => clamp(bin, 0, count));
    this.lanes.forEach((ranks, lane) => {
      const sums = new Float32Array((end - first) * PARTS.length);
      for (const rank of ranks) {
        for (let bin = first, at = 3 * (Math.floor(rank / block) * count + first); bin < end; bin++, at += 3) {
          sums[(bin - first) * PARTS.length] += digit(at);
          sums[(bin - first) * PARTS.length + parts[digit(at + 2)]] += digit(at + 1);
        }
      }
      sums.forEach((amount, index) => {
        const from = origin + (first + Math.floor(index / PARTS.length)) * binNs;
        if (amount) this.spread(lane, index % PARTS.length, from, from + binNs, amount / steps / ranks.length);
      });
    });
    return this;
  }

  // The share of waiting, that of moving, and the path that moved for the longest.
  cell(lane, column) {
    const at = (lane * this.columns + column) * PARTS.length;
    let [moving, leading] = [0, 1];
    for (let part = 1; part < PARTS.length; part++) {
      moving += this.shares[at + part];
      if (this.shares[at + part] > this.shares[at + leading]) leading = part;
    }
    return [Math.min(1, this.shares[at]), Math.min(1, moving), PARTS[leading]];
  }

  // Waiting rises from a lane's middle and moving hangs from it, so neither hides the other. Returns the paths.
  paint(paint, opacity, { x, y, cellWidth, cellHeight }) {
    const paths = new Set();
    const half = cellHeight / 2 - 1;
    const heightOf = (share) => (share ? Math.max(1, Math.round(share * half)) : 0);
    this.lanes.forEach((_, lane) => {
      const middle = y + (lane + 0.5) * cellHeight;
      const cells = Array.from({ length: this.columns }, (__, column) => this.cell(lane, column));
      for (const side of [0, 1]) {
        const hues = cells.map((one) => (side ? one[2] : "waiting"));
        const heights = cells.map((one) => heightOf(one[side]));
        for (let first = 0, next = 1; first < this.columns; first = next++) {
          const [hue, height] = [hues[first], heights[first]];
          while (heights[next] === height && hues[next] === hue) next++;
          if (!height) continue;
          paint.fill(hue, opacity, x + first * cellWidth, side ? middle : middle - height, (next - first) * cellWidth, height);
          paths.add(hue);
        }
      }
    });
    return paths;
  }
}
