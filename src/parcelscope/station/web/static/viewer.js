// A photo with zoom, and its predicted shapes. Coordinates are pixels of the upright photo, as in the record.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

export const svg = (tag, attributes) => set(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);

export class Viewer {
  /** Set by the editor. `grab(point, target)` may return a function that takes over the drag; `nudge` may take a key. */
  grab = () => null;
  nudge = () => false;
  drawn = () => {};

  constructor(frame) {
    this.frame = frame;
    this.views = JSON.parse(frame.dataset.views);
    const stage = (this.stage = frame.querySelector("#stage"));
    frame.addEventListener("click", ({ target: { dataset } }) => {
      if (dataset.view) this.show(Number(dataset.view));
      if (dataset.zoom) this.zoomBy(Number(dataset.zoom));
      if (dataset.layer) stage.classList.toggle(`no-${dataset.layer}`);
    });
    stage.addEventListener("wheel", (event) => {
      if (this.zoom === 1 && event.deltaY > 0) return; // the page scrolls
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / 400), this.point(event));
    });
    stage.addEventListener("pointerdown", (event) => {
      const start = this.point(event);
      const drag = this.grab(start, event.target) ?? (([x, y]) => this.pan(start[0] - x, start[1] - y));
      stage.setPointerCapture(event.pointerId);
      stage.onpointermove = (moved) => drag(this.point(moved));
      stage.onlostpointercapture = () => (stage.onpointermove = null);
    });
    stage.addEventListener("keydown", (event) => {
      if (!ARROWS[event.key]) return;
      event.preventDefault();
      const step = ARROWS[event.key].map((sign) => sign * 6 * this.pixel);
      if (!this.nudge(step, event.shiftKey)) this.pan(8 * step[0], 8 * step[1]);
    });
    addEventListener("resize", () => this.pan(0, 0));
  }

  show(place) {
    const { width, height, url } = (this.view = this.views[place]);
    set(this.stage.querySelector("#photo"), { href: url, width, height });
    for (const tab of this.frame.querySelectorAll("[data-view]")) tab.ariaPressed = tab.dataset.view === String(place);
    [this.zoom, this.centre] = [1, [width / 2, height / 2]];
    this.pan(0, 0);
  }

  /** The photo's pixels in one pixel of the screen. */
  get pixel() {
    return 1 / this.stage.getScreenCTM().a;
  }

  point({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.stage.getScreenCTM().inverse());
    return [x, y];
  }

  zoomBy(factor, fixed = this.centre) {
    const zoom = clamp(this.zoom * factor, 1, 24);
    const shift = fixed.map((at, axis) => (at - this.centre[axis]) * (1 - this.zoom / zoom));
    const [photo, full] = [this.stage.querySelector("#photo"), `${this.view.url}?size=8192`];
    if (zoom > 1 && photo.getAttribute("href") !== full) set(photo, { href: full });
    this.zoom = zoom;
    this.pan(...shift);
  }

  pan(...shift) {
    const size = [this.view.width, this.view.height];
    const half = size.map((side) => side / this.zoom / 2);
    this.centre = this.centre.map((at, axis) => clamp(at + shift[axis], half[axis], size[axis] - half[axis]));
    set(this.stage, { viewBox: [this.centre[0] - half[0], this.centre[1] - half[1], 2 * half[0], 2 * half[1]].join(" ") });
    this.stage.classList.toggle("zoomed", this.zoom > 1);
    set(this.stage.querySelector("#hatch"), { patternTransform: `scale(${this.pixel})` });
    this.stage.querySelector("#predicted").replaceChildren(...this.view.predicted.map((shape) => this.#prediction(shape)));
    this.#thinCaptions();
    this.drawn();
  }

  /** Outside the box, to hide nothing. Damage is named below it, or its caption would collide with its parcel's. */
  caption(text, [left, top, right, bottom], below) {
    const y = clamp(below ? bottom + 19 * this.pixel : top - 7 * this.pixel, 16 * this.pixel, this.view.height - 6 * this.pixel);
    const half = 4.5 * text.length * this.pixel;
    const place = { x: clamp((left + right) / 2, half, this.view.width - half), y, "font-size": 15 * this.pixel, "stroke-width": 4 * this.pixel };
    return Object.assign(svg("text", place), { textContent: text });
  }

  /** A kind's name that would lie on damage or on another caption is left out, until zooming in makes room. */
  #thinCaptions() {
    const measured = (selector) => [...this.stage.querySelectorAll(selector)].map((element) => [element, element.getBBox()]);
    const meet = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
    const taken = [...measured("#predicted .damage .rim"), ...measured("#predicted .parcel text")].map(([, box]) => box);
    for (const [text, box] of measured("#predicted .damage text")) {
      if (taken.some((other) => meet(box, other))) text.remove();
      else taken.push(box);
    }
  }

  #prediction({ kind, box, path, predicted }) {
    const group = svg("g", { class: kind === "parcel" ? "parcel" : "damage" });
    const caption = this.caption(kind === "parcel" ? `Parcel ${predicted[0] + 1}` : kind, box, kind !== "parcel");
    group.append(svg("path", { d: path, class: "rim" }), svg("path", { d: path }), caption);
    return group;
  }
}
