// The capture page's delivery and checkpoint. They are chosen once, and this browser keeps them.
import { toast } from "../api.js";
import { html } from "../dom.js";
import { regularly } from "../refresh.js";
import { send } from "../transport.js";

const KEPT = "delivery and checkpoint";
const where = document.querySelector("#where");
const [delivery, checkpoint] = where.querySelectorAll("[data-upload-field]");
const [none] = delivery.options;

function offer(deliveries, chosen) {
  const options = deliveries.map(({ id, reference }) => html("option", { value: id }, reference));
  delivery.replaceChildren(none, ...options);
  delivery.value = deliveries.some(({ id }) => id === chosen) ? chosen : "";
}

function keep() {
  const reference = delivery.value ? delivery.selectedOptions[0].text : "";
  localStorage.setItem(KEPT, JSON.stringify({ id: delivery.value, reference, checkpoint: checkpoint.value }));
  const chosen = [reference && `Delivery: ${reference}`, checkpoint.value && `Checkpoint: ${checkpoint.value}`];
  where.querySelector("summary").textContent = chosen.filter(Boolean).join(" · ") || "Delivery and checkpoint";
}

async function offerOpenDeliveries() {
  // With no network, the choice that was kept stays in force.
  const reply = await send("GET", "/api/deliveries/open").catch(() => null);
  if (!reply || document.activeElement === delivery) return;
  const chosen = delivery.value;
  offer(reply, chosen);
  if (chosen && !delivery.value) toast("Your delivery has been closed. Choose the next one.");
  keep();
}

// A delivery's page links here with its id. The address then drops it, so that a reload keeps a later choice.
const linked = new URLSearchParams(location.search).get("delivery");
const kept = linked ? { id: linked, reference: "…" } : (JSON.parse(localStorage.getItem(KEPT)) ?? {});
if (linked) history.replaceState(null, "", location.pathname + location.hash);
offer(kept.id ? [kept] : [], kept.id);
checkpoint.value = kept.checkpoint ?? "";
keep();

delivery.addEventListener("change", () => {
  if (delivery.value) checkpoint.value = ""; // a delivery's scans are inbound, whatever was chosen before
  keep();
});
checkpoint.addEventListener("input", keep);
offerOpenDeliveries();
regularly(offerOpenDeliveries);
