// The shapes of a scan as the reviewer edits them, with undo.
//
// A shape is { id, photo, kind, box, mask, predicted, byPerson }, and never changes. `mask` is null for a plain box.
import { Mask } from "./mask.js";

let lastId = 0;

export const isDamage = (shape) => shape.kind !== "parcel";

/** From the form that the station sends, and that `toJson` gives. */
export function fromJson({ mask, ...shape }) {
  return { ...shape, id: ++lastId, mask: mask && Mask.fromRle(mask) };
}

export function toJson({ photo, kind, box, mask, predicted, byPerson }) {
  return { photo, kind, box, mask: mask?.toRle() ?? null, predicted, byPerson };
}

export function newShape(photo, kind) {
  return { id: ++lastId, photo, kind, box: null, mask: null, predicted: null, byPerson: true };
}

/** `shape` with changes by a person. Its box is its mask's if it has one, and so is null if nothing is left. */
export function edited(shape, changes) {
  const result = { ...shape, ...changes, byPerson: true };
  return result.mask ? { ...result, box: result.mask.box } : result;
}

export class ShapeHistory extends EventTarget {
  #undone = [];
  #past = [];

  constructor(shapes) {
    super();
    this.saved = shapes;
    this.shapes = shapes;
  }

  get changed() {
    return this.shapes !== this.saved;
  }

  get canUndo() {
    return this.#past.length > 0;
  }

  get canRedo() {
    return this.#undone.length > 0;
  }

  /**
   * Begin one step that undo takes back, such as a drag. Returns a function that puts a shape in place of the one
   * with its id, or adds it, as often as the step needs. A shape with no box is removed.
   */
  beginStep() {
    const before = this.shapes;
    return (shape) => {
      const known = before.some(({ id }) => id === shape.id);
      if (!known && !shape.box) return;
      const shapes = known ? before.map((one) => (one.id === shape.id ? shape : one)) : [...before, shape];
      this.replaceAll(
        shapes.filter((one) => one.box),
        this.shapes === before,
      );
    };
  }

  replaceAll(shapes, isNewStep = true) {
    if (isNewStep) this.#past.push(this.shapes);
    this.#undone = [];
    this.#set(shapes);
  }

  undo() {
    if (!this.canUndo) return;
    this.#undone.push(this.shapes);
    this.#set(this.#past.pop());
  }

  redo() {
    if (!this.canRedo) return;
    this.#past.push(this.shapes);
    this.#set(this.#undone.pop());
  }

  /** For the API. A shape that is still the model's goes without its mask, which the station has. */
  labels() {
    return this.shapes.map(toJson).map(({ byPerson, mask, ...label }) => ({ ...label, mask: byPerson ? mask : null }));
  }

  #set(shapes) {
    this.shapes = shapes;
    this.dispatchEvent(new Event("change"));
  }
}
