// What every page does when it loads.
import { toast } from "./api.js";
import { startOutbox, unsentScans } from "./capture/outbox.js";
import { listen } from "./capture/storage.js";
import { keepFresh } from "./refresh.js";
import { userName } from "./session.js";
import "./forms.js";
import "./keys.js";

// This event comes after all of the page's scripts have run. See controls.css.
addEventListener("DOMContentLoaded", () => document.documentElement.removeAttribute("data-loading"));
keepFresh();

// A page that comes back from the browser's cache would show decisions as they were.
addEventListener("pageshow", (event) => {
  if (event.persisted) location.reload();
});

const message = sessionStorage.getItem("toast");
if (message) toast(message);
sessionStorage.removeItem("toast");

async function countUnsent() {
  const scans = await unsentScans();
  const refused = scans.filter((scan) => scan.state === "refused");
  const badge = document.querySelector("#unsent");
  badge.hidden = !scans.length;
  badge.textContent = refused.length ? `${refused.length} refused` : `${scans.length} unsent`;
  if (scans.length) badge.href = `/capture#sending/${(refused[0] ?? scans[0]).key}`;
}

if (userName) {
  listen("changed", countUnsent);
  countUnsent();
  startOutbox();
}

// A button that decides stands in the same place on the next page. The second half of a double click must not press it.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("[data-decides]")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  { capture: true },
);
