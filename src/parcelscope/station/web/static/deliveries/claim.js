// A claim's form. Only what was changed is sent, so a deadline that was left alone goes on following the carrier's days.
import { askBeforeLeaving, attempt, call, leave, toast } from "../api.js";

const form = document.querySelector("#claim");
const savedValue = (field) => field.defaultValue ?? field.querySelector("[selected]").value;
const changes = () => [...form.querySelectorAll("[name]")].filter((field) => field.value !== savedValue(field));

askBeforeLeaving(() => changes().length > 0);

form.addEventListener("submit", (event) => {
  event.preventDefault();
  const body = Object.fromEntries(changes().map(({ name, value }) => [name, value || null]));
  if (body.state === "withdrawn" && !confirm("Withdraw this claim? It cannot be changed afterwards.")) return;
  attempt(form, async () => {
    await call("PATCH", form.dataset.path, body);
    await leave(null, "Saved.");
  });
});

document.querySelector("#download").addEventListener("click", (event) => {
  if (!changes().length) return;
  event.preventDefault();
  toast("Save your changes first, so that the notice has them.");
});
