// Keyboard shortcuts: data-key="r" on a control makes the R key click it.
//
// A barcode scanner types like a very fast keyboard, and its R must not release a parcel. So keys are collected until
// there is a short pause. One or two keys are a person's. More are a scanner's, and do nothing.
import { toast } from "./api.js";

const PAUSE_MS = 80;
const MOST_KEYS_OF_A_PERSON = 2;

let burst = [];
let lastKeyAt = 0;
let timer;

/** True for an element in which keys are text, and so are no shortcuts. */
export function takesText(element) {
  return element.matches("input:not([type=radio], [type=checkbox], [type=file]), textarea, select");
}

function finishBurst() {
  const keys = burst;
  burst = [];
  const controls = keys.map((key) => document.querySelector(`[data-key="${CSS.escape(key)}"]`)).filter(Boolean);
  if (keys.length <= MOST_KEYS_OF_A_PERSON) {
    for (const control of controls) control.click();
  } else if (controls.length) {
    toast("Those keys came as fast as a barcode scanner's, so they did nothing.");
  }
}

addEventListener("keydown", (event) => {
  if (!event.key || event.key === "Shift" || document.querySelector("dialog[open]")) return;
  if (takesText(event.target)) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.repeat || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.timeStamp - lastKeyAt > PAUSE_MS) finishBurst(); // in a busy browser, the timer may be late
  lastKeyAt = event.timeStamp;
  // A scanner ends with Enter, which must not press the button that has the focus.
  if (event.key === "Enter" && burst.length > MOST_KEYS_OF_A_PERSON) event.preventDefault();
  burst.push(event.key.toLowerCase());
  clearTimeout(timer);
  timer = setTimeout(finishBurst, PAUSE_MS);
});
