// The review page: one key decides and moves on.
import { attempt, call, leave } from "./api.js";
import { Editor } from "./editor.js";
import { Viewer } from "./viewer.js";

const frame = document.querySelector("#viewer");
const form = document.querySelector("#decide");
const viewer = frame && new Viewer(frame);
const editor = viewer && new Editor(viewer, frame);
viewer?.show(0);

let wanting; // the button whose decision was refused, which Enter in the reason presses again

async function decide(button) {
  const fields = new FormData(form);
  const { id, supersedes, then } = form.dataset;
  const closes = "closes" in button.dataset;
  try {
    await call("POST", `/api/inspections/${id}/decisions`, {
      action: button.value,
      reason: fields.get("reason"),
      supersedes: supersedes || null,
      closes_hold: closes,
      finding: fields.has("condition") ? { condition: fields.get("condition"), kinds: fields.getAll("kinds") } : null,
      labels: editor?.labels() ?? null,
    });
  } catch (error) {
    wanting = button;
    if (error.status === 422 && error.message.endsWith("needs a reason.")) form.reason.focus();
    throw error;
  }
  await leave(then, `${closes ? "Closed" : button.value === "hold" ? "Held" : "Released"}: ${document.title.split(" · ")[0]}`);
}

for (const button of form?.querySelectorAll(".actions button") ?? []) {
  button.addEventListener("click", () => attempt(form, () => decide(button)));
}
form?.addEventListener("submit", (event) => {
  event.preventDefault();
  if (wanting) wanting.click();
  else form.reason.blur();
});
form?.addEventListener("change", () => {
  const kinds = form.querySelector("#kinds");
  kinds.hidden = kinds.disabled = !["minor", "severe"].includes(form.condition.value);
});
