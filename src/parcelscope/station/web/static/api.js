// Calls to the station's API, and what the user is told of them.
import { csrfToken, renewSession } from "./session.js";
import { send } from "./transport.js";

/**
 * Call the API. If the session has ended, the user logs in again on this page, and the call is repeated.
 * `body` is FormData, or a value to send as JSON. `options` are those of `send`.
 * Resolves to the reply's JSON, or throws an ApiError.
 */
export async function call(method, path, body, headers = {}, options = {}) {
  const request = () => send(method, path, body, { ...headers, "x-csrf-token": csrfToken() }, options);
  const tokenUsed = csrfToken();
  try {
    return await request();
  } catch (error) {
    if (error.status !== 401 && error.status !== 403) throw error;
    await renewSession();
    if (csrfToken() === tokenUsed) throw error; // the session was not the cause
    return request();
  }
}

/** Run `work` unless the form is already busy. What goes wrong is shown in the form's alert, or else in a toast. */
export async function attempt(form, work) {
  if (form.getAttribute("aria-busy") === "true") return;
  const alert = form.querySelector("[role=alert]");
  alert?.replaceChildren();
  form.setAttribute("aria-busy", "true");
  try {
    await work();
  } catch (error) {
    if (alert) {
      alert.textContent = error.message;
      alert.scrollIntoView({ block: "nearest" });
    } else {
      toast(error.message);
    }
  } finally {
    form.setAttribute("aria-busy", "false");
  }
}

const TOAST_MS = 6000;
let toastTimer;

/** Show a short message at the top of the window for a few seconds. */
export function toast(message) {
  const box = document.querySelector("#toast");
  box.textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => box.replaceChildren(), TOAST_MS);
}

let leavingOnPurpose = false;

/** Go to `path`, or load this page again, and show `message` there. It never resolves, so a form stays busy. */
export function leave(path, message) {
  leavingOnPurpose = true;
  document.documentElement.toggleAttribute("data-loading", true); // what a button began now would be cut off
  if (message) sessionStorage.setItem("toast", message);
  if (path) location.assign(path);
  else location.reload();
  return new Promise(() => {});
}

/** Have the browser ask before the page is left while `hasUnsavedWork()` is true. `leave` never asks. */
export function askBeforeLeaving(hasUnsavedWork) {
  addEventListener("beforeunload", (event) => {
    if (!leavingOnPurpose && hasUnsavedWork()) event.preventDefault();
  });
}

/** A new idempotency key. crypto.randomUUID would not do: a page served over plain HTTP does not have it. */
export function newKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}
