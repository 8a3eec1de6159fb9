// The lists of waiting parcels, and the batch of releases to confirm.
import { attempt, call, leave } from "./api.js";
import { html } from "./dom.js";
import { refresh, regularly } from "./refresh.js";

const LEFT_OUT = "left out of the last batch";

const untickedKey = (box) => `unticked ${box.value}`;
const boxes = () => [...document.querySelectorAll("#batch [name=ids]:enabled")];
const ticked = () => boxes().filter((box) => box.checked);

/** Ticks are kept by the parcel's id, so one that was unticked stays so after Back and in the next batch. */
function showTicks() {
  for (const box of boxes()) box.checked = !sessionStorage.getItem(untickedKey(box));
  const button = document.querySelector("button[form=batch]");
  if (button) Object.assign(button, { textContent: `Release ${ticked().length}`, disabled: !ticked().length });
}

async function release() {
  const names = new Map(ticked().map((box) => [box.value, box.dataset.name]));
  const { released, skipped } = await call("POST", "/api/releases", { ids: [...names.keys()] });
  const leftOut = Object.entries(skipped).map(([id, cause]) => ({ id, cause, name: names.get(id) }));
  sessionStorage.setItem(LEFT_OUT, JSON.stringify(leftOut));
  await leave("/releases", `Released ${released.length}.`);
}

/** The parcels that the station would not release stay named until the reviewer hides them. */
function showLeftOut(note) {
  const leftOut = JSON.parse(sessionStorage.getItem(LEFT_OUT)) ?? [];
  const item = ({ id, name, cause }) => html("li", {}, html("a", { href: `/inspections/${id}` }, name), `: ${cause}`);
  note.querySelector("ul").replaceChildren(...leftOut.map(item));
  note.hidden = !leftOut.length;
  note.querySelector("button").onclick = () => {
    sessionStorage.removeItem(LEFT_OUT);
    note.hidden = true;
  };
}

addEventListener("change", ({ target }) => {
  if (target.name !== "ids") return;
  sessionStorage.setItem(untickedKey(target), target.checked ? "" : "yes");
  showTicks();
});
addEventListener("submit", (event) => {
  if (event.target.id !== "batch") return;
  event.preventDefault();
  attempt(event.target, release);
});
regularly(async () => {
  if (boxes().length) return; // a batch must stay as the reviewer saw it
  await refresh(location.href, "waiting");
  showTicks();
});

showTicks();
const note = document.querySelector("#left-out");
if (note) showLeftOut(note);
