// Keeping part of a page up to date, without loading the page again.
import { ApiError, send } from "./transport.js";

const EVERY_MS = 15_000;

/** Fetch the page at `path`, and resolve to its element with this id. Throws an ApiError. */
export async function fetchPart(path, id) {
  const page = await send("GET", path, undefined, {}, { responseType: "document", patience: EVERY_MS });
  const part = page.getElementById(id);
  if (part) return part;
  // The station answered with its log-in page.
  throw new ApiError(401, { code: "not_logged_in", detail: "Your session has ended. Log in again to go on." });
}

/**
 * Replace the element with this id by the one at `path`, unless the keyboard is in it.
 * If that fails, the element stays, and its .out-of-date note says so.
 */
export async function refresh(path, id) {
  try {
    const fresh = await fetchPart(path, id);
    const shown = document.getElementById(id);
    if (!shown.querySelector(":focus-visible")) shown.replaceWith(fresh);
  } catch (error) {
    document.querySelector(`#${id} .out-of-date`).textContent = `This list may be out of date. ${error.message}`;
  }
}

/** Call `work` every few seconds while the page is visible, and when it becomes visible again. */
export function regularly(work) {
  const ifVisible = () => document.hidden || work();
  setInterval(ifVisible, EVERY_MS);
  document.addEventListener("visibilitychange", ifVisible);
}
