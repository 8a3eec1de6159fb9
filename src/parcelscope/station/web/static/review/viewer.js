// A scan's photos, with zoom and pan. Coordinates are pixels of the upright photo, as in the record.
import { setAttributes } from "../dom.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ARROW_STEP = 6; // pixels of the screen
const MAX_ZOOM = 24;

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** It fires "change" when it shows another view, or another part of one. */
export class Viewer extends EventTarget {
  /** For an editor: given the point where a drag starts, it may return a function that gets the drag's points. */
  takeDrag = () => null;
  /** For an editor: given an arrow key's step, and whether Shift is down, it returns true if it used the key. */
  takeArrow = () => false;

  /** Each of `views` is { index, width, height, url }. */
  constructor(frame, views) {
    super();
    this.frame = frame;
    this.views = views;
    this.stage = frame.querySelector("#stage");
    this.photo = frame.querySelector("#photo");

    frame.addEventListener("click", ({ target }) => {
      const { view, zoom } = target.closest("button")?.dataset ?? {};
      if (view) this.show(view === "next" ? (views.indexOf(this.view) + 1) % views.length : Number(view));
      if (zoom) this.#zoomBy(Number(zoom));
    });
    this.stage.addEventListener("wheel", (event) => this.#onWheel(event));
    this.stage.addEventListener("pointerdown", (event) => this.#onPointerDown(event));
    this.stage.addEventListener("keydown", (event) => this.#onKey(event));
    new ResizeObserver(() => this.view && this.#pan(0, 0)).observe(this.stage.parentElement);

    const missing = frame.querySelector("#photo-missing");
    this.photo.addEventListener("load", () => missing.toggleAttribute("hidden", true));
    this.photo.addEventListener("error", () => missing.toggleAttribute("hidden", false));
    missing.querySelector("button").onclick = () => this.show(views.indexOf(this.view));
  }

  show(place) {
    this.view = this.views[place];
    const { width, height, url } = this.view;
    this.photo.removeAttribute("href"); // or the last view would lie under this one's shapes while it loads
    setAttributes(this.photo, { href: url, width, height });
    for (const tab of this.frame.querySelectorAll("[data-view][aria-pressed]")) {
      tab.setAttribute("aria-pressed", tab.dataset.view === String(place));
    }
    this.zoom = 1;
    this.centre = [width / 2, height / 2];
    this.#pan(0, 0);
  }

  /** How many of the photo's pixels one pixel of the screen spans. */
  get pixel() {
    return 1 / this.stage.getScreenCTM().a;
  }

  #pointOf({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.stage.getScreenCTM().inverse());
    return [x, y];
  }

  #onWheel(event) {
    if (this.zoom === 1 && event.deltaY > 0) return; // the page scrolls
    event.preventDefault();
    this.#zoomBy(Math.exp(-event.deltaY / 400), this.#pointOf(event));
  }

  #onPointerDown(event) {
    if (!event.isPrimary || event.button !== 0) return;
    const start = this.#pointOf(event);
    const drag = this.takeDrag(start) ?? (([x, y]) => this.#pan(start[0] - x, start[1] - y));
    this.stage.setPointerCapture(event.pointerId);
    this.stage.onpointermove = (moved) => moved.isPrimary && drag(this.#pointOf(moved));
    this.stage.onpointerup = this.stage.onpointercancel = () => {
      this.stage.onpointermove = null;
    };
  }

  #onKey(event) {
    if (!ARROWS[event.key]) return;
    event.preventDefault();
    const step = ARROWS[event.key].map((sign) => sign * Math.ceil(ARROW_STEP * this.pixel));
    if (!this.takeArrow(step, event.shiftKey)) this.#pan(8 * step[0], 8 * step[1]);
  }

  /** The point `fixed` stays where it is on the screen. */
  #zoomBy(factor, fixed = this.centre) {
    const zoom = clamp(this.zoom * factor, 1, MAX_ZOOM);
    const shift = fixed.map((at, axis) => (at - this.centre[axis]) * (1 - this.zoom / zoom));
    const fullSize = `${this.view.url}?size=8192`;
    if (zoom > 1 && this.photo.getAttribute("href") !== fullSize) this.photo.setAttribute("href", fullSize);
    this.zoom = zoom;
    this.#pan(...shift);
  }

  #pan(...shift) {
    const size = [this.view.width, this.view.height];
    const half = size.map((side) => side / this.zoom / 2);
    this.centre = this.centre.map((at, axis) => clamp(at + shift[axis], half[axis], size[axis] - half[axis]));
    const corner = this.centre.map((at, axis) => at - half[axis]);
    this.stage.setAttribute("viewBox", [...corner, 2 * half[0], 2 * half[1]].join(" "));
    this.stage.classList.toggle("zoomed", this.zoom > 1);
    this.dispatchEvent(new Event("change"));
  }
}
