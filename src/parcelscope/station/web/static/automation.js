// The Automation page follows a running trial and a running adaptation.
import { fetchPart, regularly } from "./refresh.js";

for (const id of ["trial", "adapting"]) {
  const state = document.getElementById(id)?.dataset.state;
  if (state && state !== "idle") regularly(() => follow(id));
}

/** Bring one part up to date, unless the admin is answering a dialog. When a trial is over, show its result. */
async function follow(id) {
  try {
    const main = await fetchPart("/automation", "main");
    if (document.querySelector("dialog[open]")) return;
    const fresh = main.querySelector(`#${id}`);
    if (fresh) document.getElementById(id).replaceWith(fresh);
    else location.reload();
  } catch (error) {
    document.querySelector(`#${id} .out-of-date`).textContent = `This may be out of date. ${error.message}`;
  }
}
