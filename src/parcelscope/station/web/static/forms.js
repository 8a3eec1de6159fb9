// On every page: forms with data-api="METHOD path" are sent as JSON.
import { attempt, call, leave } from "./api.js";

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
