// A binary mask at the photo's full size. It is read from and written to COCO RLE, so no pixel is lost on the way.
//
// Each column is a sorted list of rows at which the mask begins and ends: [3, 7, 9, 10] is rows 3 to 6, and row 9.
// A mask never changes. Every edit gives a new one, which shares the untouched columns, so undo costs little.

export class Mask {
  #box;

  constructor(columns, height) {
    this.columns = columns;
    this.height = height;
  }

  static empty({ width, height }) {
    return new Mask(Array(width).fill([]), height);
  }

  /** Every pixel of `box`. */
  static filling([left, top, right, bottom], { width, height }) {
    const columns = Array(width)
      .fill([])
      .fill([Math.round(top), Math.round(bottom)], Math.round(left), Math.round(right));
    return new Mask(columns, height);
  }

  static fromRle({ size: [height, width], counts }) {
    const columns = Array.from({ length: width }, () => []);
    let position = 0; // runs go down the columns, and alternate between background and mask
    decodeRuns(counts).forEach((length, place) => {
      const end = position + length;
      for (let x = Math.floor(position / height); place % 2 && length && x * height < end; x++) {
        columns[x].push(Math.max(position - x * height, 0), Math.min(end - x * height, height));
      }
      position = end;
    });
    return new Mask(columns, height);
  }

  toRle() {
    const edges = [];
    this.columns.forEach((rows, x) => {
      for (const row of rows) {
        const edge = x * this.height + row;
        if (edges.at(-1) === edge)
          edges.pop(); // a run goes on from the foot of one column to the top of the next
        else edges.push(edge);
      }
    });
    const pixels = this.columns.length * this.height;
    if (edges.at(-1) !== pixels) edges.push(pixels);
    const runs = edges.map((edge, place) => edge - (edges[place - 1] ?? 0));
    return { size: [this.height, this.columns.length], counts: encodeRuns(runs) };
  }

  /** The tightest box, as [left, top, right, bottom], or null if the mask is empty. */
  get box() {
    if (this.#box === undefined) {
      const used = (rows) => rows.length > 0;
      const inUse = this.columns.filter(used);
      const top = inUse.reduce((least, rows) => Math.min(least, rows[0]), Infinity);
      const bottom = inUse.reduce((most, rows) => Math.max(most, rows.at(-1)), 0);
      this.#box = inUse.length
        ? [this.columns.findIndex(used), top, this.columns.findLastIndex(used) + 1, bottom]
        : null;
    }
    return this.#box;
  }

  /** With a round brush drawn, or erased, from one point to another. */
  stroked([x0, y0], [x1, y1], radius, erasing) {
    const columns = [...this.columns];
    const steps = Math.ceil((4 * Math.hypot(x1 - x0, y1 - y0)) / radius) || 1;
    for (let step = 0; step <= steps; step++) {
      const [centreX, centreY] = [x0 + ((x1 - x0) * step) / steps, y0 + ((y1 - y0) * step) / steps];
      const last = Math.min(Math.round(centreX + radius), columns.length);
      for (let x = Math.max(Math.round(centreX - radius), 0); x < last; x++) {
        const reach = Math.sqrt(Math.max(radius ** 2 - (x + 0.5 - centreX) ** 2, 0));
        const [top, bottom] = [
          Math.max(Math.round(centreY - reach), 0),
          Math.min(Math.round(centreY + reach), this.height),
        ];
        columns[x] = withRows(columns[x], top, bottom, !erasing);
      }
    }
    return new Mask(columns, this.height);
  }

  /** Moved and stretched so that its box becomes `target`, which has whole numbers and lies inside the photo. */
  fittedTo([left, top, right, bottom]) {
    const [oldLeft, oldTop, oldRight, oldBottom] = this.box;
    const newRow = (row) => top + Math.round(((row - oldTop) * (bottom - top)) / (oldBottom - oldTop));
    const columns = Array(this.columns.length).fill([]);
    for (let x = left; x < right; x++) {
      const rows = this.columns[oldLeft + Math.floor(((x + 0.5 - left) * (oldRight - oldLeft)) / (right - left))];
      for (const [start, end] of pairs(rows)) columns[x] = withRows(columns[x], newRow(start), newRow(end), true);
    }
    return new Mask(columns, this.height);
  }

  /** SVG path data: `area` to fill, and `edge` to stroke. */
  paths() {
    let [area, edge, start] = ["", "", 0];
    for (let x = 0; x <= this.columns.length; x++) {
      const [before, here] = [this.columns[x - 1] ?? [], this.columns[x] ?? []];
      if (before.length === here.length && before.every((row, place) => row === here[place])) continue;
      // The columns from `start` up to here are all alike.
      for (const [top, bottom] of pairs(before)) {
        area += `M${start} ${top}H${x}V${bottom}H${start}Z`;
        edge += `M${start} ${top}H${x}M${start} ${bottom}H${x}`;
      }
      // Sorted together, the two columns' rows pair up into the stretches that only one of them covers.
      for (const [top, bottom] of pairs([...before, ...here].sort((a, b) => a - b))) {
        if (top < bottom) edge += `M${x} ${top}V${bottom}`;
      }
      start = x;
    }
    return { area, edge };
  }
}

function* pairs(rows) {
  for (let place = 0; place < rows.length; place += 2) yield [rows[place], rows[place + 1]];
}

/** A column in which the rows from `top` up to `bottom` are all inside the mask, or all outside. */
function withRows(rows, top, bottom, inside) {
  if (top >= bottom) return rows;
  const above = rows.filter((row) => row < top);
  const below = rows.filter((row) => row > bottom);
  // An odd number of edges on one side means that the mask reaches the stretch from that side.
  const needsEdge = (edges) => (edges.length % 2 === 1) !== inside;
  return [...above, ...(needsEdge(above) ? [top] : []), ...(needsEdge(below) ? [bottom] : []), ...below];
}

// In COCO's text, each character holds five bits of a number, low bits first, and a sixth that says that more follow.
// The top bit is the sign. From the fourth run on, the number is the run's difference from the run two before.

function decodeRuns(text) {
  const runs = [];
  let [number, shift] = [0, 0];
  for (const character of text) {
    const bits = character.charCodeAt(0) - 48;
    number |= (bits & 31) << shift;
    shift += 5;
    if (bits & 32) continue;
    if (bits & 16) number |= -1 << shift;
    runs.push(runs.length > 2 ? number + runs.at(-2) : number);
    [number, shift] = [0, 0];
  }
  return runs;
}

function encodeRuns(runs) {
  let text = "";
  runs.forEach((run, place) => {
    let number = place > 2 ? run - runs[place - 2] : run;
    for (let more = true; more; ) {
      const bits = number & 31;
      number >>= 5;
      more = number !== (bits & 16 ? -1 : 0);
      text += String.fromCharCode(48 + bits + (more ? 32 : 0));
    }
  });
  return text;
}
