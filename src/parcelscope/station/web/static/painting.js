// A mask being painted: a picture of the whole photo, opaque where the mask is.

const LONG_SIDE = 1400;
const COLOUR = "#ff7ae0"; // bright, since the station reads dark pixels as outside

export class Painting {
  /** `path` is SVG path data to start from, in the photo's pixels. */
  constructor({ width, height }, path) {
    const scale = Math.min(LONG_SIDE / Math.max(width, height), 1);
    const [columns, rows] = [width, height].map((side) => Math.max(Math.round(side * scale), 1));
    const canvas = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
    this.pen = Object.assign(canvas.getContext("2d"), { fillStyle: COLOUR, strokeStyle: COLOUR, lineCap: "round" });
    this.pen.scale(columns / width, rows / height);
    this.pen.fill(new Path2D(path), "evenodd");
    this.url = canvas.toDataURL();
  }

  stroke(from, to, radius, erasing) {
    Object.assign(this.pen, { lineWidth: 2 * radius, globalCompositeOperation: erasing ? "destination-out" : "source-over" });
    this.pen.stroke(new Path2D(`M${from}L${to}l0.01,0`)); // a line of no length draws nothing
    this.url = this.pen.canvas.toDataURL();
  }
}
