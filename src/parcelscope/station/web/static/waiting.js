// The lists of waiting parcels.
import { attempt, call, leave } from "./api.js";

const batch = document.querySelector("#batch");

if (batch) {
  const ticked = () => new FormData(batch).getAll("ids");
  const button = document.querySelector("button[form=batch]");
  const count = () => Object.assign(button, { textContent: `Release ${ticked().length}`, disabled: !ticked().length });
  // What the reviewer unticked must not come back ticked with the next batch.
  for (const box of batch.querySelectorAll("[name=ids]")) box.checked = !sessionStorage.getItem(box.value);
  count();
  batch.addEventListener("change", ({ target }) => {
    sessionStorage.setItem(target.value, target.checked ? "" : "unticked");
    count();
  });
  batch.addEventListener("submit", (event) => {
    event.preventDefault();
    attempt(batch, async () => {
      const { released, skipped } = await call("POST", "/api/releases", { ids: ticked() });
      const causes = Object.values(skipped);
      await leave("/releases", `Released ${released.length}.` + (causes.length ? ` Left ${causes.length}: ${causes[0]}` : ""));
    });
  });
} else {
  // Never under a batch, whose ticks must stay as the reviewer saw them, nor while the keyboard is in the list.
  setInterval(() => document.hidden || document.activeElement !== document.body || location.reload(), 30_000);
}
