// On every page: forms with data-api="METHOD path" are sent as JSON, and data-key gives a control a key.
import { attempt, call, leave, toast } from "./api.js";

for (const form of document.querySelectorAll("form[data-api]")) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
    attempt(form, async () => {
      const { api, body, then, reveal } = form.dataset;
      const fields = Object.fromEntries([...new FormData(form)].filter(([, value]) => value !== ""));
      const sent = form.enctype === "multipart/form-data" ? new FormData(form) : { ...JSON.parse(body ?? "{}"), ...fields };
      const reply = await call(...api.split(" "), sent);
      if (reveal) await show(reveal, reveal === "link" ? `${location.origin}/welcome#${reply.secret}` : reply.secret);
      await leave(then === "next" ? wantedPage() : then, then ? "" : "Saved.");
    });
  });
}

function wantedPage() {
  const wanted = new URL(new URLSearchParams(location.search).get("next") ?? "/", location.origin);
  return wanted.origin === location.origin ? wanted.href : "/";
}

function show(name, secret) {
  const dialog = document.querySelector("#secret");
  const use = name === "link" ? " Its user opens it within two days, to set a password." : "";
  dialog.querySelector("span").textContent = `Copy this ${name} now. It is not shown again.${use}`;
  const copy = Object.assign(dialog.querySelector("[type=button]"), { textContent: "Copy", hidden: !navigator.clipboard });
  copy.onclick = () => navigator.clipboard.writeText(secret).then(() => (copy.textContent = "Copied"));
  dialog.querySelector("input").value = secret;
  dialog.showModal();
  dialog.querySelector("input").select();
  return new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
}

// A barcode scanner types like a very fast keyboard, and its R must not release a parcel. So a key counts only alone.
const ALONE_MS = 80;
let pending, lastKeyAt = -Infinity;
addEventListener("keydown", (event) => {
  if (event.key === "Shift") return;
  const alone = event.timeStamp - lastKeyAt > ALONE_MS && !event.repeat;
  lastKeyAt = event.timeStamp;
  clearTimeout(pending);
  if (event.target.matches("input:not([type=radio], [type=checkbox]), textarea, select")) {
    if (event.key === "Escape") event.target.blur();
  } else if (alone && !event.ctrlKey && !event.metaKey && !event.altKey) {
    const control = document.querySelector(`[data-key="${CSS.escape(event.key?.toLowerCase())}"]`);
    pending = setTimeout(() => control?.click(), ALONE_MS);
  }
});
addEventListener("pageshow", (event) => event.persisted && location.reload());

if (sessionStorage.toast) toast(sessionStorage.toast);
sessionStorage.removeItem("toast");
