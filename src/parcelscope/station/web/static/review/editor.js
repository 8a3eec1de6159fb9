// The shapes on the review page: which are shown, which is selected, and the controls that edit them.
//
// Only one set of shapes is drawn, and it is the one that `parcelscope export` would write. The model's own
// prediction never changes, and a switch shows it instead.
import { toast } from "../api.js";
import { takesText } from "../keys.js";
import { CORNERS, draw, HANDLE_RADIUS, nameOf } from "./drawing.js";
import { edited, isDamage, newShape } from "./shapes.js";
import { boxing, brushing, moving, resizing } from "./tools.js";

// In pixels of the screen.
const BRUSH_RADIUS = 14;
const LEAST_DRAG = 4; // less is a click with an unsteady hand

export class Editor {
  #selectedId = null;
  #foundIntact = false;

  /** `controls` is the form with the switches and tools. `history` is a ShapeHistory. */
  constructor(viewer, controls, history, predictions) {
    this.viewer = viewer;
    this.fields = controls.elements;
    this.history = history;
    this.predictions = predictions;

    viewer.takeDrag = (start) => (this.#editing ? this.#startDrag(start) : null);
    viewer.takeArrow = (step, resize) => this.#nudge(step, resize);
    viewer.addEventListener("change", () => this.#show());
    history.addEventListener("change", () => this.#show());
    controls.addEventListener("submit", (event) => event.preventDefault());
    controls.addEventListener("change", ({ target }) => this.#onControl(target));

    const { undo, redo, removeShape } = this.fields;
    undo.onclick = () => this.#editing && history.undo();
    redo.onclick = () => this.#editing && history.redo();
    removeShape.onclick = () => this.#selected && history.beginStep()({ ...this.#selected, box: null });
    addEventListener("keydown", (event) => {
      if (takesText(event.target)) return;
      if (event.key === "Escape") this.#select(null);
      if (event.key?.toLowerCase() === "z" && (event.ctrlKey || event.metaKey)) (event.shiftKey ? redo : undo).click();
    });
  }

  /** A parcel that is found intact loses the model's damage, here as in the export. */
  set foundIntact(intact) {
    this.#foundIntact = intact;
    if (this.viewer.view) this.#show();
  }

  get #editing() {
    return Boolean(this.fields.editing?.checked);
  }

  get #visible() {
    const { prediction, parcels, damage } = this.fields;
    const kept = (shape) => shape.byPerson || !isDamage(shape) || !this.#foundIntact;
    const switchedOn = (shape) => (isDamage(shape) ? damage : parcels).checked;
    const shapes = prediction.checked ? this.predictions : this.history.shapes.filter(kept);
    return shapes.filter((shape) => shape.photo === this.viewer.view.index && switchedOn(shape));
  }

  get #selected() {
    return this.#editing ? this.#visible.find(({ id }) => id === this.#selectedId) : undefined;
  }

  #select(shape) {
    this.#selectedId = shape?.id;
    this.#show();
  }

  #onControl(control) {
    const { editing, prediction, parcels, damage } = this.fields;
    if (control.name === "editing" && editing.checked) {
      [prediction.checked, parcels.checked, damage.checked] = [false, true, true];
    } else if (control.name === "prediction" && editing) {
      editing.checked = false;
    }
    if (control.name === "kind") this.history.beginStep()(edited(this.#selected, { kind: control.value }));
    else if (control.name === "selection") this.#selectedId = Number(control.value);
    else if (["editing", "newKind"].includes(control.name)) this.#selectedId = null;
    this.#show();
  }

  #startDrag(start) {
    const { view, pixel } = this.viewer;
    const tool = this.fields.tool.value;
    const fresh = () => newShape(view.index, this.fields.newKind.value);
    if (tool === "select") return this.#startSelecting(start);
    if (tool === "box") return this.#dragWith(boxing(fresh(), view, start), start);
    if (tool === "erase" && !this.#selected) {
      toast("Select the shape to erase from first.");
      return null;
    }
    const drag = this.#dragWith(
      brushing(this.#selected ?? fresh(), view, start, BRUSH_RADIUS * pixel, tool === "erase"),
    );
    drag(start);
    return drag;
  }

  /** A click selects the smallest shape under it. Only a shape that was already selected can be dragged. */
  #startSelecting(start) {
    const { view, pixel } = this.viewer;
    const selected = this.#selected;
    const grabs = ([x, y]) =>
      Math.hypot(selected.box[x] - start[0], selected.box[y] - start[1]) < 2 * HANDLE_RADIUS * pixel;
    const corner = selected && CORNERS.find(grabs);
    if (corner) return this.#dragWith(resizing(selected, view, start, corner), start);

    const under = this.#visible.filter(({ box }) => contains(box, start)).sort((a, b) => area(a.box) - area(b.box));
    if (selected && under[0] === selected) return this.#dragWith(moving(selected, view, start), start);
    this.#select(under[0]);
    return null;
  }

  /** Apply a tool as one step of the history. With `start`, nothing happens until the pointer has really left it. */
  #dragWith(tool, start) {
    const put = this.history.beginStep();
    let moved = !start;
    return (point) => {
      moved ||= Math.hypot(point[0] - start[0], point[1] - start[1]) > LEAST_DRAG * this.viewer.pixel;
      const shape = moved && tool(point);
      if (!shape) return;
      this.#selectedId = shape.id;
      put(shape);
    };
  }

  #nudge(step, resize) {
    if (!this.#selected) return false;
    const bottomRight = CORNERS[2];
    this.#dragWith((resize ? resizing : moving)(this.#selected, this.viewer.view, [0, 0], bottomRight))(step);
    return true;
  }

  /** Everything on show follows from the controls and the history, so the two cannot be out of step. */
  #show() {
    const [shapes, selected] = [this.#visible, this.#selected];
    const { tools, selection, kind, removeShape, undo, redo } = this.fields;
    tools.hidden = !this.#editing;
    this.viewer.stage.classList.toggle("editing", this.#editing);
    selection.replaceChildren(new Option("Nothing", ""), ...shapes.map((shape) => new Option(nameOf(shape), shape.id)));
    selection.value = selected?.id ?? "";
    kind.value = selected?.kind ?? "";
    kind.disabled = removeShape.disabled = !selected;
    undo.disabled = !this.history.canUndo;
    redo.disabled = !this.history.canRedo;
    draw(this.viewer, shapes, selected);
  }
}

const contains = ([left, top, right, bottom], [x, y]) => left <= x && x <= right && top <= y && y <= bottom;
const area = ([left, top, right, bottom]) => (right - left) * (bottom - top);
