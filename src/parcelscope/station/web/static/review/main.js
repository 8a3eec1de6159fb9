// The review page.
import { leave } from "../api.js";
import { connectNumberForm } from "../tracking-numbers.js";
import { DecisionForm } from "./decision.js";
import { Editor } from "./editor.js";
import { keepReservation } from "./reservation.js";
import { fromJson, isDamage, ShapeHistory } from "./shapes.js";
import { Viewer } from "./viewer.js";

const frame = document.querySelector("#viewer"); // absent if there is no photo to show
const form = document.querySelector("#decide"); // absent for an operator

const scan = JSON.parse(frame?.dataset.scan ?? "{}");
const predictions = (scan.predictions ?? []).map(fromJson);
const history = new ShapeHistory(scan.corrections?.map(fromJson) ?? predictions);

let editor = null;
if (frame) {
  const viewer = new Viewer(frame, scan.views);
  editor = new Editor(viewer, frame.querySelector("form"), history, predictions);
  editor.foundIntact = scan.foundIntact;
  const firstDamage = history.shapes.find(isDamage);
  viewer.show(
    Math.max(
      scan.views.findIndex((view) => view.index === firstDamage?.photo),
      0,
    ),
  );
}

if (form) {
  const decision = new DecisionForm(form, history, (intact) => {
    if (editor) editor.foundIntact = intact;
  });
  const skip = document.querySelector("#skip");
  skip?.addEventListener("click", (event) => {
    event.preventDefault();
    decision.dropWorkAndGo(skip.href);
  });
  if (skip) keepReservation(form.dataset, form.querySelector("#reserved"));
}

for (const numbers of document.querySelectorAll(".numbers")) {
  connectNumberForm(numbers, () => leave(null, "The numbers are saved."));
}
