// The capture form. Every change is written to this user's draft at once, and the photos shown are the draft's.
import { newKey } from "../api.js";
import { html } from "../dom.js";
import { userName } from "../session.js";
import { warnOfBadNumbers } from "../tracking-numbers.js";
import { showPreviews } from "./previews.js";
import { allScans, changeScan, listen, readPhoto } from "./storage.js";

const DRAFT = `draft of ${userName}`;
const NO_FIELDS = { number: "", attributes: {}, staged: false };
const EMPTY = { key: DRAFT, owner: userName, state: "draft", fields: NO_FIELDS, views: [] };

export class DraftForm {
  #steps = Promise.resolve();
  #photosOnTheirWay = 0;
  #numberOfPhotos = ""; // the number that was in the form when its first photo was added

  /** `onQueued(key)` is called when the draft has gone to the outbox. */
  constructor(form, onQueued) {
    this.form = form;
    this.number = form.elements.number;
    this.previews = form.querySelector(".previews");
    this.alert = form.querySelector("[role=alert]");
    this.checkNumber = warnOfBadNumbers(this.number);
    this.onQueued = onQueued;

    form.addEventListener("input", ({ target }) => {
      if (target.type !== "file") this.#saveFields();
    });
    form.addEventListener("change", ({ target }) => {
      if (target.type === "file") this.#takeFiles(target);
    });
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.#queue();
    });
    this.number.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.#endOfNumber(event);
    });
    listen("changed", ({ elsewhere }) => elsewhere && this.#inTurn(() => this.#restore()));
    this.#inTurn(() => this.#start());
    for (const input of form.querySelectorAll("[type=file]")) this.#takeFiles(input); // chosen before this script came
  }

  /** What was entered before the draft could be read is kept, unless the draft has a value of its own. */
  async #start() {
    const draft = await this.#stored();
    const [kept, entered] = [draft.fields, this.#readFields()];
    const fields = {
      number: kept.number || entered.number,
      attributes: { ...entered.attributes, ...kept.attributes },
      staged: kept.staged || entered.staged,
    };
    if (draft.views.length) this.#numberOfPhotos = fields.number;
    this.#showFields(fields);
    this.#showPhotos(draft);
    if (JSON.stringify(entered) !== JSON.stringify(NO_FIELDS)) await this.#change(() => ({ fields }));
  }

  #takeFiles(input) {
    if (input.files.length) this.addPhotos([...input.files]);
    input.value = "";
  }

  /** Add those of `files` that are photos, and name those that are left out. */
  addPhotos(files) {
    if (!this.#hasPhotos) this.#numberOfPhotos = this.number.value;
    this.alert.replaceChildren();
    for (const file of files) {
      this.#photosOnTheirWay += 1;
      this.#inTurn(() => this.#addPhoto(file)).finally(() => {
        this.#photosOnTheirWay -= 1;
      });
    }
  }

  /** Make a refused scan the draft again, without the photo that was refused. Throws if the form is in use. */
  async takeBack(scan) {
    if (this.#hasPhotos || this.number.value) throw new Error("Another parcel is in the form. Send that one first.");
    const views = scan.views.filter((_, index) => index !== scan.refusal.index);
    await changeScan(scan.key, () => ({ ...EMPTY, fields: scan.fields, views }));
    await this.#restore();
    this.alert.textContent =
      views.length < scan.views.length ? "The refused file was taken out. Take that view again." : "";
  }

  get #hasPhotos() {
    return this.previews.children.length + this.#photosOnTheirWay > 0;
  }

  /** Steps run in the order of the user's acts, so a photo that is still being copied goes with its own parcel. */
  #inTurn(step) {
    this.#steps = this.#steps.then(step).catch((error) => this.alert.append(html("p", {}, error.message)));
    return this.#steps;
  }

  async #stored() {
    return (await allScans()).find((scan) => scan.key === DRAFT) ?? EMPTY;
  }

  async #change(change, photos) {
    await changeScan(DRAFT, (draft = EMPTY) => ({ ...draft, ...change(draft) }), photos);
    this.#showPhotos(await this.#stored());
  }

  async #addPhoto(file) {
    const { views } = await this.#stored();
    const { maxViews, maxBytes } = this.form.dataset;
    if (views.length >= Number(maxViews)) {
      throw new Error(`${file.name} was left out: a scan has at most ${maxViews} photos.`);
    }
    if (views.reduce((bytes, view) => bytes + view.size, file.size) > Number(maxBytes)) {
      throw new Error(
        `${file.name} was left out: a scan's photos have at most ${Math.round(maxBytes / 1e6)} MB in all.`,
      );
    }
    const photo = await readPhoto(file);
    await this.#change((draft) => ({ views: [...draft.views, photo.view] }), [photo]);
  }

  #saveFields() {
    const fields = this.#readFields();
    this.#inTurn(() => this.#change(() => ({ fields })));
  }

  /** A barcode scanner ends with Enter. It sends the scan only if the photos are surely of this number's parcel. */
  #endOfNumber(event) {
    const earlier = this.#numberOfPhotos;
    const replaced = this.#hasPhotos && earlier && earlier !== this.number.value;
    if (replaced) {
      this.alert.textContent = `These photos were taken under the number ${earlier}. Check the number, then press Inspect.`;
    }
    if (replaced || !this.#hasPhotos) {
      event.preventDefault();
      this.number.select(); // the next scan replaces this number, and is not joined to it
    }
  }

  #queue() {
    if (!this.#hasPhotos) {
      this.alert.textContent = "Add at least one photo of the parcel.";
      return;
    }
    const fields = { ...this.#readFields(), lasting: this.#readLastingFields() };
    this.alert.replaceChildren();
    this.#showFields(NO_FIELDS); // at once: whatever is typed from now on is the next parcel's
    this.#inTurn(async () => {
      const key = newKey();
      try {
        if (!(await this.#stored()).views.length) throw new Error("Add at least one photo of the parcel.");
        await this.#change(() => ({ key, fields, state: "waiting", queuedAt: Date.now() }));
      } catch (error) {
        await this.#restore();
        throw error;
      }
      this.onQueued(key, { nextHasBegun: this.number.value !== "" || this.#hasPhotos });
    });
  }

  async #restore() {
    const draft = await this.#stored();
    this.#numberOfPhotos = draft.fields.number;
    this.#showFields(draft.fields);
    this.#showPhotos(draft);
  }

  get #attributeFields() {
    return [...this.form.querySelectorAll("[data-attribute]")];
  }

  #readFields() {
    const given = this.#attributeFields.filter((field) => field.value.trim());
    const attributes = Object.fromEntries(given.map((field) => [field.dataset.attribute, field.value]));
    return { number: this.number.value, attributes, staged: Boolean(this.form.elements.staged?.checked) };
  }

  /** Fields with data-upload-field, such as the delivery, hold for parcel after parcel and are no part of the draft. */
  #readLastingFields() {
    const given = [...this.form.querySelectorAll("[data-upload-field]")].filter((field) => field.value);
    return Object.fromEntries(given.map((field) => [field.dataset.uploadField, field.value]));
  }

  #showFields({ number, attributes, staged }) {
    this.number.value = number;
    if (this.form.elements.staged) this.form.elements.staged.checked = staged;
    for (const field of this.#attributeFields) field.value = attributes[field.dataset.attribute] ?? "";
    this.checkNumber();
  }

  #showPhotos({ views }) {
    showPreviews(this.previews, views, (view) => {
      const without = (draft) => ({ views: draft.views.filter(({ id }) => id !== view.id) });
      const onclick = () => this.#inTurn(() => this.#change(without));
      return [html("button", { type: "button", ariaLabel: `Remove ${view.name}`, onclick }, "✕")];
    });
  }
}
