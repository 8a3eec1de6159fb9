// The capture page. It shows one parcel at a time, so that no result can be taken for another parcel's:
// the form, a scan on its way (#sending/KEY), or a scan's result (#result/ID).
import { attempt } from "../api.js";
import { html } from "../dom.js";
import { takesText } from "../keys.js";
import { fetchPage, pressEnded, refresh, regularly } from "../refresh.js";
import { renewSession, userName } from "../session.js";
import { connectNumberForm } from "../tracking-numbers.js";
import { DraftForm } from "./draft.js";
import { discard } from "./outbox.js";
import { allScans, listen, readPhoto } from "./storage.js";
import { queueRetake, showOthersScans, showUnsentPanel, showUnsentRows } from "./unsent.js";

const [formPanel, sendingPanel, resultPanel, arrivals] = ["#draft", "#sending", "#result", "#arrivals"].map((id) =>
  document.querySelector(id),
);
const resultContent = resultPanel.querySelector("[aria-live]");
const hasMouse = matchMedia("(pointer: fine)").matches;

const draft = new DraftForm(formPanel, (key, { nextHasBegun }) => nextHasBegun || go(`sending/${key}`));

function place() {
  const [panel, id] = location.hash.slice(1).split("/");
  return /^[\w-]+$/.test(id ?? "") ? { panel, id } : { panel: "form" };
}

/** From the form, a panel is a step that Back undoes. From one panel to the next, it is not. */
function go(hash) {
  const method = place().panel === "form" ? "pushState" : "replaceState";
  history[method](null, "", hash ? `#${hash}` : location.pathname);
  showPlace();
}

function showForm() {
  if (place().panel !== "form") go("");
}

function showPlace() {
  const { panel, id } = place();
  sendingPanel.hidden = panel !== "sending";
  resultPanel.hidden = panel !== "result";
  formPanel.hidden = panel === "sending" || panel === "result";
  resultContent.replaceChildren();
  for (const alert of document.querySelectorAll("#sending [role=alert], #result [role=alert]")) alert.replaceChildren();
  scrollTo(0, 0);
  if (!formPanel.hidden && hasMouse) draft.number.focus();
  if (panel === "result") {
    arrivals.querySelector(`[href="#result/${id}"]`)?.remove();
    showResult({ mayAskToLogIn: true });
  }
  showOutbox();
}

async function showOutbox() {
  const watched = place();
  const scans = await allScans();
  const unsent = scans.filter((scan) => scan.owner === userName && scan.state !== "draft");
  showUnsentRows(document.querySelector("#outbox"), unsent);
  showOthersScans(document.querySelector("#others"), scans);
  if (watched.panel !== "sending" || watched.id !== place().id) return;
  const scan = unsent.find(({ key }) => key === watched.id);
  if (scan) showUnsentPanel(sendingPanel, scan, takeBack);
  else showForm();
}

/** A refused scan goes back to the form. A refused retake is dropped, and its scan's result asks for the view again. */
async function takeBack(scan) {
  if (scan.retake) {
    go(`result/${scan.retake.inspection}`);
    await discard(scan.key);
  } else {
    await draft.takeBack(scan);
  }
}

let requests = 0;
let shownRequest = 0; // so that a late answer does not replace a newer one

async function showResult({ mayAskToLogIn = false } = {}) {
  const request = ++requests;
  const { id } = place();
  const alert = resultPanel.querySelector(":scope > [role=alert]");
  try {
    const page = await fetchPage(`/capture/${id}`).catch(async (error) => {
      if (error.status !== 401 || !mayAskToLogIn) throw error;
      await renewSession();
      return fetchPage(`/capture/${id}`);
    });
    await pressEnded();
    if (id !== place().id || request < shownRequest) return;
    shownRequest = request;
    const result = page.getElementById("scan-result");
    alert.replaceChildren();
    // Left alone unless something has changed, since the operator may be typing in it, or have the camera open.
    if (result.dataset.version === resultContent.firstChild?.dataset.version) return;
    resultContent.replaceChildren(result);
    for (const form of result.querySelectorAll(".numbers")) {
      connectNumberForm(form, () => Promise.all([showResult(), showRecent()]));
    }
  } catch (error) {
    if (id === place().id && !resultContent.firstChild) {
      alert.textContent = `The scan is stored, but its result has not arrived yet. ${error.message}`;
    }
  }
}

const showRecent = () => refresh("/recent-scans", "recent");

/** A result that comes while the operator is at another parcel stays above the form, if it asks for something. */
function noteArrival(scan, inspection) {
  const {
    tone = "warning",
    title,
    action,
  } = document.querySelector(`#recent [data-id="${inspection}"]`)?.dataset ?? {};
  const link = `#result/${inspection}`;
  if (tone === "release" || location.hash === link || arrivals.querySelector(`[href="${link}"]`)) return;
  const text = `Earlier parcel ${title ?? scan.fields.number}: ${action ?? "See its result."}`;
  arrivals.append(html("a", { href: link, className: `note ${tone}` }, text));
}

listen("changed", showOutbox);
listen("progress", showOutbox);
listen("sent", async ({ scan, inspection }) => {
  const watching = place().id === scan.key;
  if (watching) go(`result/${inspection}`);
  await showRecent();
  if (!watching) noteArrival(scan, inspection);
});
regularly(() => {
  showRecent();
  if (place().panel === "result") showResult();
});

resultPanel.addEventListener("change", ({ target }) => {
  if (target.type !== "file" || !target.files.length) return;
  const [file] = target.files;
  const { inspection, title } = resultContent.firstChild.dataset;
  const view = target.dataset.view ? Number(target.dataset.view) : null;
  attempt(target.closest(".retake"), async () => {
    const photo = await readPhoto(file).finally(() => {
      target.value = "";
    });
    go(`sending/${await queueRetake(photo, { inspection, view, title })}`);
  });
});
for (const button of document.querySelectorAll("[data-next]")) button.addEventListener("click", showForm);

// A barcode scanner types wherever the focus is. Outside a field, its first character starts the next parcel's number.
addEventListener("keydown", (event) => {
  const isCharacter = event.key?.length === 1 && event.key !== " " && !event.ctrlKey && !event.metaKey;
  if (!isCharacter || takesText(event.target) || document.querySelector("dialog[open]")) return;
  showForm();
  draft.number.focus();
  draft.number.select();
});

function addToDraft(files) {
  if (!files.length) return;
  showForm();
  draft.addPhotos([...files]);
}
addEventListener("paste", (event) => addToDraft(event.clipboardData.files));
addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  addToDraft(event.dataTransfer.files);
});

addEventListener("hashchange", showPlace);
showPlace();
