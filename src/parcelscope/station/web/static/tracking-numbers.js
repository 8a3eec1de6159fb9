// Checking a tracking number as it is typed, and changing those of a stored scan.
import { attempt, call } from "./api.js";
import { send } from "./transport.js";

const TYPING_PAUSE_MS = 250;

/**
 * Show the station's warning about the number in `input`, such as a wrong check digit, in the element that
 * describes it. Returns a function to call after setting the input's value from a script.
 */
export function warnOfBadNumbers(input) {
  const note = document.getElementById(input.getAttribute("aria-describedby"));
  let timer;
  const ask = async () => {
    const text = input.value;
    // With no answer there is no warning now. The result shows it once the scan is stored.
    const reply = await send("GET", `/api/tracking-numbers/check?${new URLSearchParams({ text })}`).catch(() => null);
    if (input.value === text) note.textContent = reply?.warning?.message ?? "";
  };
  const check = () => {
    clearTimeout(timer);
    note.replaceChildren();
    if (input.value) timer = setTimeout(ask, TYPING_PAUSE_MS);
  };
  input.addEventListener("input", check);
  return check;
}

/** Make a form from the `number_form` macro work. `onSaved` is called once the station has the new numbers. */
export function connectNumberForm(form, onSaved) {
  warnOfBadNumbers(form.elements.added);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(form, async () => {
      const fields = new FormData(form, event.submitter);
      const added = fields.get("chosen") ?? fields.get("added").trim();
      await call("PUT", `/api/inspections/${form.dataset.id}/tracking-numbers`, {
        numbers: [...fields.getAll("kept"), added].filter(Boolean),
        replaces: fields.getAll("shown"),
        reason: fields.get("why") || null,
      });
      await onSaved();
    });
  });
}
