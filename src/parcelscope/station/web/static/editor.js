// A reviewer's own boxes and masks. They start as copies of the prediction, which itself never changes.
import { Painting } from "./painting.js";
import { clamp, svg } from "./viewer.js";

const CORNERS = [[0, 1], [2, 1], [2, 3], [0, 3]]; // as places in a box
const BRUSH = 14; // its radius, in pixels of the screen

export class Editor {
  constructor(viewer, frame) {
    this.viewer = viewer;
    [this.tools, this.list, this.kind] = ["#tools", "#shape", "#kind"].map((id) => frame.querySelector(id));
    this.shapes = new Map(viewer.views.map((view) => [view, (view.labelled ?? view.predicted).map((shape) => this.#copy(view, shape))]));
    viewer.drawn = () => this.#draw();
    viewer.grab = (point, target) => (this.on ? this.#grab(point, target) : null);
    viewer.nudge = ([x, y], resize) => this.on && this.chosen && this.#place(this.chosen.box.map((side, at) => side + (resize && at < 2 ? 0 : [x, y][at % 2])));
    frame.querySelector("#correct")?.addEventListener("change", ({ target }) => {
      this.on = viewer.stage.classList.toggle("editing", target.checked);
      this.tools.hidden = !this.on;
      this.#choose(this.here.at(-1));
    });
    this.list.onchange = () => this.#choose(this.here[this.list.selectedIndex]);
    this.kind.onchange = () => this.chosen && this.#change({ kind: this.kind.value });
    frame.querySelector("#remove").onclick = () => {
      if (!this.on || !this.chosen) return;
      this.here.splice(this.here.indexOf(this.chosen), 1);
      this.changed = true;
      this.#choose(null);
    };
  }

  get here() {
    return this.shapes.get(this.viewer.view);
  }

  /** For the API: every shape of every view, or null if the reviewer changed none. */
  labels() {
    if (!this.changed) return null;
    return [...this.shapes].flatMap(([view, shapes]) =>
      shapes.map(({ kind, box, predicted, painting }) => ({ photo: view.index, kind, box, predicted, painting: painting?.url.split(",")[1] })),
    );
  }

  #copy(view, shape) {
    return { ...shape, painting: view.labelled && shape.path !== null ? new Painting(view, shape.path) : null };
  }

  #grab(start, { dataset }) {
    const tool = this.tools.querySelector("[name=tool]:checked").value;
    if (tool === "box") return this.#newBox(start);
    if (tool !== "move") return this.#brush(start, tool === "erase");
    this.#choose(this.here[dataset.shape]);
    if (!this.chosen) return null;
    const [box, sides] = [this.chosen.box, CORNERS[dataset.corner] ?? [0, 1, 2, 3]];
    return (point) => this.#place(box.map((side, at) => side + (sides.includes(at) ? point[at % 2] - start[at % 2] : 0)));
  }

  #newBox(start) {
    const shape = { kind: this.kind.value, predicted: null };
    return (point) => {
      const box = this.#cut([...start, ...point]);
      if (!box) return;
      if (!this.here.includes(shape)) this.here.push((this.chosen = shape));
      this.#change({ box });
    };
  }

  #brush(start, erasing) {
    if (!this.chosen && erasing) return null;
    if (!this.chosen) this.#newBox(start.map((at) => at - 2))(start.map((at) => at + 2));
    if (!this.chosen) return null; // the stroke began outside the photo
    const { view, pixel } = this.viewer;
    const [shape, radius] = [this.chosen, BRUSH * pixel];
    const predicted = view.predicted.find((one) => String(one.predicted) === String(shape.predicted));
    shape.painting ??= new Painting(view, predicted?.path ?? "");
    let last = start;
    const stroke = (point) => {
      shape.painting.stroke(last, (last = point), radius, erasing);
      const grown = shape.box.map((side, at) => (at < 2 ? Math.min(side, point[at] - radius) : Math.max(side, point[at - 2] + radius)));
      this.#place(erasing ? shape.box : grown);
    };
    stroke(start);
    return stroke;
  }

  /** The box between two corners, cut to the photo; null if that leaves no area. */
  #cut(corners) {
    const [x0, y0, x1, y1] = corners.map((side, at) => Math.round(clamp(side, 0, at % 2 ? this.viewer.view.height : this.viewer.view.width)));
    return x0 === x1 || y0 === y1 ? null : [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
  }

  #place(corners) {
    const box = this.#cut(corners);
    if (box) this.#change({ box });
    return box;
  }

  #change(fields) {
    Object.assign(this.chosen, fields);
    this.changed = true;
    this.#draw();
  }

  #choose(shape) {
    this.chosen = shape;
    if (shape) this.kind.value = shape.kind;
    this.#draw();
  }

  #draw() {
    const { stage, view } = this.viewer;
    if (!this.here.includes(this.chosen)) this.chosen = null;
    const shown = this.on || this.changed || view.labelled ? this.here : [];
    stage.querySelector("#labelled").replaceChildren(...shown.flatMap((shape, place) => this.#elements(shape, place)));
    this.list.replaceChildren(...this.here.map((shape, place) => new Option(`Shape ${place + 1}: ${shape.kind}`)));
    this.list.selectedIndex = this.here.indexOf(this.chosen);
  }

  #elements(shape, place) {
    const [[x, y, right, bottom], { view, pixel }] = [shape.box, this.viewer];
    const chosen = this.on && shape === this.chosen;
    const handles = CORNERS.map(([a, b], corner) => svg("circle", { cx: shape.box[a], cy: shape.box[b], r: 9 * pixel, "data-shape": place, "data-corner": corner }));
    return [
      ...(shape.painting ? [svg("image", { href: shape.painting.url, width: view.width, height: view.height, preserveAspectRatio: "none" })] : []),
      svg("rect", { x, y, width: right - x, height: bottom - y, "data-shape": place }),
      this.viewer.caption(shape.kind, shape.box, shape.kind !== "parcel"),
      ...(chosen ? handles : []),
    ];
  }
}
