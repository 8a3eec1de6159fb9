// How the outbox is shown on the capture page: a row for each scan, and a panel for the one that is being watched.
import { attempt, newKey } from "../api.js";
import { counted, html } from "../dom.js";
import { userName } from "../session.js";
import { attempts, discard, retryNow } from "./outbox.js";
import { showPreviews } from "./previews.js";
import { changeScan } from "./storage.js";

const DISCARD = "Delete this scan and its photos? If it has already reached the station, it stays among your scans.";

const titleOf = (scan) => `${scan.retake ? "New view of " : ""}${scan.fields.number || scan.views[0].name}`;

/** What is happening to an unsent scan: `label` for its row, and `text` and `share` for its panel. */
function progressOf(scan) {
  if (scan.state === "refused") return { tone: "error", label: "Refused", text: scan.refusal.detail };
  const { share, cause } = attempts.get(scan.key) ?? {};
  if (cause) {
    const why = cause.code === "no_answer" ? "The station did not answer." : cause.message;
    const next = cause.status === 401 ? "" : " and will be sent again by itself";
    return { tone: "warning", label: "Not sent yet", text: `${why} The scan is kept in this browser${next}.` };
  }
  const text = "You can go on to the next parcel. Keep this one aside until its result comes.";
  if (share === undefined) return { tone: "plain", label: "Waiting its turn", text, share: 0 };
  return { tone: "plain", label: share < 1 ? `Sending, ${Math.round(share * 100)}%` : "Inspecting", text, share };
}

/** Show `scans` in `list`. Rows are changed in place, so that a tap during an upload is not lost. */
export function showUnsentRows(list, scans) {
  const rows = new Map([...list.children].map((row) => [row.dataset.scan, row]));
  for (const scan of scans) {
    let row = rows.get(scan.key);
    rows.delete(scan.key);
    if (!row) {
      row = html("li", {}, html("a", { href: `#sending/${scan.key}` }, titleOf(scan)), html("span"));
      row.dataset.scan = scan.key;
      list.prepend(row);
    }
    const { tone, label } = progressOf(scan);
    Object.assign(row.lastChild, { className: `badge ${tone}`, textContent: label });
  }
  for (const row of rows.values()) row.remove();
}

/** Show one scan in `panel`. `takeBack(scan)` puts a refused one into the form again. */
export function showUnsentPanel(panel, scan, takeBack) {
  const { tone, label, text, share } = progressOf(scan);
  const part = (name) => panel.querySelector(`[data-part=${name}]`);
  const refused = scan.state === "refused";
  part("title").textContent = titleOf(scan);
  part("state").className = `instruction ${tone}`;
  part("label").textContent = label;
  part("text").textContent = text;
  Object.assign(part("progress"), { hidden: share === undefined, value: share ?? 0 });
  Object.assign(part("retry"), { hidden: tone !== "warning", onclick: retryNow });
  Object.assign(part("edit"), { hidden: !refused, onclick: () => attempt(panel, () => takeBack(scan)) });
  part("discard").onclick = () => confirm(DISCARD) && attempt(panel, () => discard(scan.key));
  showPreviews(panel.querySelector(".previews"), scan.views);
}

/** Say in `note` which other users left scans unsent in this browser, and offer to send them. */
export function showOthersScans(note, scans) {
  const left = scans.filter((scan) => scan.owner !== userName && scan.state !== "draft");
  note.hidden = !left.length;
  const owners = [...new Set(left.map((scan) => scan.owner))].join(" and ");
  note.querySelector("span").textContent = `${owners} left ${counted(left.length, "scan")} unsent in this browser.`;
  note.querySelector("button").onclick = async () => {
    for (const { key } of left) await changeScan(key, (scan) => scan && { ...scan, owner: userName });
  };
}

/** Put a new photo for a stored scan into the outbox, and resolve to its key. `view` is null to add a view. */
export async function queueRetake(photo, { inspection, view, title }) {
  const key = newKey();
  const scan = { key, owner: userName, state: "waiting", queuedAt: Date.now(), fields: { number: title } };
  await changeScan(key, () => ({ ...scan, views: [photo.view], retake: { inspection, view } }), [photo]);
  return key;
}
