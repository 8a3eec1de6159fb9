// The decision form. Unsaved work is kept for this tab, so a reload, a conflict or a new log-in does not lose it.
import { askBeforeLeaving, attempt, call, leave, newKey } from "../api.js";
import { userName } from "../session.js";
import { fromJson, isDamage, toJson } from "./shapes.js";

const DONE = { release: "Released", hold: "Held", close: "Closed" };

export class DecisionForm {
  #lastRequest = null; // { text, key }: the same decision is sent again under the same key
  #refusedButton = null; // which Enter in the reason presses again

  /** `history` is the ShapeHistory. `onFinding(intact)` is told whether the parcel now counts as intact. */
  constructor(form, history, onFinding) {
    this.form = form;
    this.history = history;
    this.onFinding = onFinding;
    this.storageKey = `review of ${form.dataset.id} by ${userName}`;

    for (const button of form.querySelectorAll(".actions button")) {
      button.addEventListener("click", () => attempt(form, () => this.#decide(button)));
    }
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (this.#refusedButton) this.#refusedButton.click();
      else form.elements.reason.blur();
    });
    form.addEventListener("input", ({ target }) => this.#onInput(target));
    form.querySelector("#restored button").addEventListener("click", () => this.dropWorkAndGo(location.pathname));
    // Masks are slow to write out, so shapes are kept when the page is hidden or left, and not on every stroke.
    document.addEventListener("visibilitychange", () => this.#keep());
    addEventListener("pagehide", () => this.#keep());
    askBeforeLeaving(() => this.hasWork);
    this.#restore();
  }

  get hasWork() {
    const { condition, kinds, reason } = this.#fields;
    return Boolean(condition || kinds.length || reason.trim() || this.history.changed);
  }

  /** Go to `path`. If there is unsaved work, ask first, and then forget it. */
  dropWorkAndGo(path) {
    if (this.hasWork && !confirm("Your finding, reason and shapes are not saved. Drop them?")) return;
    this.#forgetAndGo(path);
  }

  get #fields() {
    const fields = new FormData(this.form);
    return { condition: fields.get("condition"), kinds: fields.getAll("kinds"), reason: fields.get("reason") };
  }

  #inputs(name) {
    return this.form.querySelectorAll(`[name=${name}]`);
  }

  /** Intact and a kind of damage rule each other out, and the later choice wins. */
  #onInput(target) {
    if (target.name === "kinds") this.form.querySelector("[value=intact]").checked = false;
    if (target.name === "condition" && target.value === "intact") {
      for (const box of this.#inputs("kinds")) box.checked = false;
    }
    this.#tellFinding();
  }

  #tellFinding() {
    this.onFinding((this.#fields.condition ?? this.form.dataset.condition) === "intact");
  }

  #keep() {
    if (!this.storageKey) return;
    if (!this.hasWork) {
      sessionStorage.removeItem(this.storageKey);
      return;
    }
    const shapes = this.history.changed ? this.history.shapes.map(toJson) : null;
    sessionStorage.setItem(this.storageKey, JSON.stringify({ ...this.#fields, shapes }));
  }

  /** With nothing kept, the fields are left alone: the reviewer may have begun before this script arrived. */
  #restore() {
    const kept = JSON.parse(sessionStorage.getItem(this.storageKey));
    if (kept) {
      for (const radio of this.#inputs("condition")) radio.checked = radio.value === kept.condition;
      for (const box of this.#inputs("kinds")) box.checked = kept.kinds.includes(box.value);
      this.form.elements.reason.value ||= kept.reason;
      if (kept.shapes) this.history.replaceAll(kept.shapes.map(fromJson));
      this.form.querySelector("#restored").hidden = false;
    }
    this.#tellFinding();
  }

  #forgetAndGo(path, message) {
    sessionStorage.removeItem(this.storageKey);
    this.storageKey = null;
    return leave(path, message);
  }

  #verdict(choice) {
    const { condition, kinds, reason } = this.#fields;
    if (kinds.length && !condition) throw new Error("You ticked a kind of damage. Say whether it is minor or severe.");
    if (condition === "intact" && this.history.shapes.some((shape) => shape.byPerson && isDamage(shape))) {
      throw new Error("You found it intact, but damage is drawn on it. Remove that shape, or choose minor or severe.");
    }
    const { supersedes, blockers } = this.form.dataset;
    return {
      action: choice === "release" ? "release" : "hold",
      closes_hold: choice === "close",
      reason,
      supersedes: supersedes || null,
      despite: choice === "release" ? JSON.parse(blockers) : [],
      finding: condition ? { condition, kinds } : null,
      labels: this.history.changed ? this.history.labels() : null,
    };
  }

  async #decide(button) {
    const { id, name, then } = this.form.dataset;
    const verdict = this.#verdict(button.value);
    const text = JSON.stringify(verdict);
    if (this.#lastRequest?.text !== text) this.#lastRequest = { text, key: newKey() };
    this.#refusedButton = null;
    try {
      const headers = { "idempotency-key": this.#lastRequest.key };
      await call("POST", `/api/inspections/${id}/decisions`, verdict, headers, { patience: 30_000 });
    } catch (error) {
      if (error.status === 409) return this.#showConflict(error);
      if (error.code === "reason_needed") {
        this.#refusedButton = button;
        this.form.elements.reason.focus();
      }
      if (error.code === "finding_needed") this.#inputs("condition")[0].scrollIntoView({ block: "center" });
      throw error;
    }
    await this.#forgetAndGo(then, `${DONE[button.value]}: ${name}`);
  }

  /** Something happened to the parcel after this page was made. The reviewer must see it before deciding. */
  #showConflict({ message, reply: { decision, blockers = [] } }) {
    const dialog = document.querySelector("#conflict");
    let lines = [message, ...blockers.map((blocker) => blocker.message).filter((line) => !message.includes(line))];
    if (decision) {
      const who = decision.decided_by === userName ? "You have" : `${decision.decided_by} has`;
      const found = decision.finding && [decision.finding.condition, ...decision.finding.kinds].join(", ");
      lines = [
        `${who} already decided: ${decision.closes_hold ? "close the hold" : decision.action}.`,
        found && `Found: ${found}.`,
        decision.reason && `Reason: ${decision.reason}`,
      ];
    }
    dialog.querySelector(".typed").textContent = lines.filter(Boolean).join("\n");
    dialog.querySelector("[value=stay]").onclick = () => leave();
    dialog.querySelector("[value=next]").onclick = () => this.#forgetAndGo(this.form.dataset.next);
    dialog.showModal();
  }
}
