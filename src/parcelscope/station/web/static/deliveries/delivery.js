// A delivery's page follows the unloading.
import { refresh } from "../refresh.js";

const EVERY_MS = 3000;

async function follow() {
  const inUse = document.querySelector("#delivery :is([aria-busy=true], [role=alert]:not(:empty), [data-edited])");
  if (!document.hidden && !inUse) await refresh(location.pathname, "delivery");
  setTimeout(follow, EVERY_MS);
}

document.addEventListener("input", ({ target }) => target.toggleAttribute("data-edited", true));
setTimeout(follow, EVERY_MS);
