// The Automation page follows a running trial and a running adaptation.
import { leave } from "./api.js";
import { fetchPage, markOutOfDate, pressEnded, redraw, regularly } from "./refresh.js";

for (const id of ["trial", "adapting"]) {
  const state = document.getElementById(id)?.dataset.state;
  if (state && state !== "idle") regularly(() => follow(id));
}

/** Bring one part up to date, unless the admin is answering a dialog. When a trial is over, show its result. */
async function follow(id) {
  try {
    const page = await fetchPage("/automation");
    await pressEnded();
    if (document.querySelector("dialog[open]")) return;
    const fresh = page.getElementById(id);
    if (fresh) redraw(document.getElementById(id), fresh);
    else leave();
  } catch (error) {
    markOutOfDate(id, error);
  }
}
