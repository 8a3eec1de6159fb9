// On every page: a form with data-api="METHOD path" is sent to the API, and the page is then loaded again.
// Every form that a script sends has method="dialog", so that the browser does nothing with it, and keeps what was
// typed, until the scripts have arrived.
//
// data-body:    JSON that is sent along with the fields.
// data-confirm: a question to ask first.
// data-reveal:  the kind of secret in the reply, which is shown once.
// data-then:    the page to go to instead, or "next" for the one that the user wanted before logging in.
//               {id} in it stands for the id in the reply.
// data-done:    what to say afterwards, in place of "Saved."
import { attempt, call, leave, toast } from "./api.js";

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.api) return;
  event.preventDefault();
  if (form.dataset.confirm && !confirm(form.dataset.confirm)) return;
  attempt(form, async () => {
    const { api, body = "{}", then, reveal, done = "Saved." } = form.dataset;
    const isUpload = form.enctype === "multipart/form-data";
    const sent = isUpload ? new FormData(form) : { ...JSON.parse(body), ...filledFields(form) };
    const reply = await call(...api.split(" "), sent);
    if (reveal) await showSecret(reveal, reply.secret, sent.name);
    const message = then ? "" : (reply?.error ?? done);
    // During a slow request the user may have opened another dialog. Loading the page would lose what is in it.
    const otherDialog = [...document.querySelectorAll("dialog[open]")].find((dialog) => !dialog.contains(form));
    if (otherDialog) {
      toast(message);
      await closed(otherDialog);
    }
    await leave(then === "next" ? wantedPage() : then?.replace("{id}", reply?.id), message);
  });
});

/** The form's values by name, without the empty ones. Checkboxes with data-in-list give a list under their name. */
export function filledFields(form) {
  const data = new FormData(form);
  const lists = [...form.querySelectorAll("[data-in-list]")].map(({ name }) => [name, data.getAll(name)]);
  return Object.fromEntries([...[...data].filter(([, value]) => value !== ""), ...lists]);
}

function wantedPage() {
  const wanted = new URL(new URLSearchParams(location.search).get("next") ?? "/", location.origin);
  return wanted.origin === location.origin ? wanted.href : "/";
}

/** Resolves when the user closes the dialog. */
function showSecret(kind, secret, owner) {
  const dialog = document.querySelector("#secret");
  const field = dialog.querySelector("input");
  const labels = {
    link: `Give this link to ${owner}, who opens it within two days to set a password`,
    token: `The API token of ${owner}`,
  };
  dialog.querySelector("span").textContent = labels[kind] ?? `The ${kind}`;
  field.value = kind === "link" ? `${location.origin}/welcome#${secret}` : secret;

  const copy = dialog.querySelector("[type=button]");
  copy.hidden = !navigator.clipboard;
  copy.onclick = async () => {
    await navigator.clipboard.writeText(field.value);
    copy.textContent = "Copied";
  };
  dialog.showModal();
  field.select();
  return closed(dialog);
}

function closed(dialog) {
  return new Promise((resolve) => dialog.addEventListener("close", resolve, { once: true }));
}
