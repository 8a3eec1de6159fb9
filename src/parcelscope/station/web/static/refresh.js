// Keeping part of a page up to date, without loading the page again.
import { ApiError, send } from "./transport.js";

const EVERY_MS = 15_000;
const OFTEN_MS = 3000;
const PRESS_MS = 100;
const IN_USE = ":focus-visible, [aria-busy=true], [role=alert]:not(:empty), [data-edited]";

let requests = 0;
const shownRequest = new Map(); // by a part's id, the number of the request whose answer is on show

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Fetch the page at `path`, and resolve to its document. Throws an ApiError. */
export async function fetchPage(path) {
  const page = await send("GET", path, undefined, {}, { responseType: "document", patience: EVERY_MS });
  const isLogInPage = page.getElementById("account");
  if (!isLogInPage) return page;
  throw new ApiError(401, { code: "not_logged_in", detail: "Your session has ended. Log in again to go on." });
}

/**
 * Replace the elements with these ids by those at `path`, except one that the user is working in.
 * If that fails, they stay, and their .out-of-date notes say so.
 */
export async function refresh(path, ...ids) {
  const request = ++requests;
  try {
    const page = await fetchPage(path);
    await pressEnded();
    for (const id of ids) {
      const [shown, fresh] = [document.getElementById(id), page.getElementById(id)];
      if (!fresh || request < shownRequest.get(id) || shown.querySelector(IN_USE)) continue;
      shownRequest.set(id, request);
      redraw(shown, fresh);
    }
  } catch (error) {
    for (const id of ids) markOutOfDate(id, error);
  }
}

/** A click is lost if its button is replaced, or moves, between the press and the release. */
export async function pressEnded() {
  while (document.querySelector(":is(a, button, label, summary):active")) await pause(PRESS_MS);
}

/** Put `fresh` in the place of `shown`, if they differ. What the user has unfolded stays unfolded. */
export function redraw(shown, fresh) {
  for (const { id, open } of shown.querySelectorAll("details[id]")) {
    fresh.querySelector(`#${id}`)?.toggleAttribute("open", open);
  }
  if (!shown.isEqualNode(fresh)) shown.replaceWith(fresh);
}

export function markOutOfDate(id, error) {
  const note = document.querySelector(`#${id} .out-of-date`);
  if (note) note.textContent = `This may be out of date. ${error.message}`;
}

/** Call `work` every few seconds while the page is visible, and when it becomes visible again. */
export function regularly(work) {
  const ifVisible = () => document.hidden || work();
  setInterval(ifVisible, EVERY_MS);
  document.addEventListener("visibilitychange", ifVisible);
}

/** Elements with data-refreshed show work that goes on at the station, and follow it while the page is visible. */
export async function keepFresh() {
  const ids = [...document.querySelectorAll("[data-refreshed]")].map(({ id }) => id);
  if (!ids.length) return;
  document.addEventListener("input", ({ target }) => target.toggleAttribute("data-edited", true));
  for (;;) {
    await pause(OFTEN_MS);
    if (!document.hidden) await refresh(location.pathname, ...ids);
  }
}
