// The capture page: gather views, send them, show the result, and be ready for the next parcel.
import { attempt, call } from "./api.js";

const form = document.querySelector("#scan");
const result = document.querySelector("#result");
const views = new Set();
let key; // the same while the scan is the same, so that trying again after a lost reply cannot store it twice

function changed() {
  key = crypto.getRandomValues(new Uint32Array(4)).join("-");
}

function add(files) {
  for (const file of files) {
    result.replaceChildren(); // the last parcel's result must not be taken for this one's
    const picture = Object.assign(new Image(), { src: URL.createObjectURL(file), alt: file.name });
    const remove = Object.assign(document.createElement("button"), { type: "button", textContent: "✕", ariaLabel: `Remove ${file.name}` });
    const item = document.createElement("li");
    picture.onload = picture.onerror = () => URL.revokeObjectURL(picture.src);
    const view = { file, drop: () => (views.delete(view), item.remove(), changed()) };
    remove.onclick = view.drop;
    item.append(picture, remove);
    form.querySelector("#views").append(item);
    views.add(view);
  }
  changed();
}

async function inspect() {
  if (!views.size) throw new Error("Add at least one photo of the parcel.");
  const body = new FormData(form);
  const sent = [...views];
  for (const { file } of sent) body.append("photos", file);
  const chosen = [...form.querySelectorAll(".attribute")].map((select) => JSON.parse(select.value));
  body.append("attributes", JSON.stringify(Object.assign({}, ...chosen)));
  const record = await call("POST", "/api/inspections", body, { "idempotency-key": key });
  const page = await fetch(`/capture/${record.id}`, { redirect: "error" }).catch(() => null);
  if (!page?.ok) throw new Error("The scan is stored, but its result did not arrive. Press Inspect again to see it.");
  result.innerHTML = await page.text(); // the station's own template, escaped there
  for (const view of sent) view.drop();
  if (!result.querySelector("#retake")) form.reset(); // a retake keeps its number
  if (matchMedia("(pointer: fine)").matches) form.tracking_number.select();
  result.scrollIntoView({ block: "nearest" });
}

form.addEventListener("input", changed);
form.tracking_number.addEventListener("input", () => result.replaceChildren());
form.addEventListener("change", ({ target }) => {
  if (target.type !== "file") return;
  add(target.files);
  target.value = "";
});
form.tracking_number.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !views.size) event.preventDefault(); // a scanner ends with Enter
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  attempt(form, inspect);
});
addEventListener("paste", (event) => add(event.clipboardData.files));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  add(event.dataTransfer.files);
});
