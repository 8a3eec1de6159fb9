// Scans that the station does not have yet, kept in the browser's IndexedDB.
//
// A scan is { key, owner, state, fields, views }, and each view is { id, name, type, size }. Its state is:
//   "draft"    while it is in the form. Each user has one draft.
//   "waiting"  once it is in the outbox. It can no longer change, and `key` is its idempotency key.
//   "refused"  if the station would not take it. `refusal` says why.
// A retake also has `retake`: { inspection, view }, where view is null for a view that is added.
// A photo's bytes are stored apart, under its view's id, so that typing a number does not write them again.
import { newKey } from "../api.js";

const otherTabs = new BroadcastChannel("scans");
const events = new EventTarget();

const finished = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

let opening;

async function transaction(mode) {
  if (!opening) {
    const request = indexedDB.open("parcelscope", 1);
    request.onupgradeneeded = () => {
      request.result.createObjectStore("scans", { keyPath: "key" });
      request.result.createObjectStore("photos");
    };
    opening = finished(request);
  }
  return (await opening).transaction(["scans", "photos"], mode, { durability: "strict" });
}

/** Every user's scans, oldest first. */
export async function allScans() {
  const scans = await finished((await transaction("readonly")).objectStore("scans").getAll());
  return scans.sort((a, b) => (a.queuedAt ?? 0) - (b.queuedAt ?? 0));
}

/**
 * Change one scan, all or nothing. `change` gets the stored scan, or undefined, and returns the new one, or null to
 * delete it. The new one may have another key. `photos` are those of its new views, from `readPhoto`.
 */
export async function changeScan(key, change, photos = []) {
  const writing = await transaction("readwrite");
  const [scanStore, photoStore] = [writing.objectStore("scans"), writing.objectStore("photos")];
  const committed = new Promise((resolve, reject) => {
    writing.oncomplete = resolve;
    writing.onabort = () => reject(new Error("This browser could not keep the scan. Free some space and try again."));
  });

  const before = await finished(scanStore.get(key));
  const after = change(before);
  scanStore.delete(key);
  if (after) scanStore.put(after);
  for (const { view, bytes } of photos) photoStore.put(bytes, view.id);
  for (const view of before?.views ?? []) {
    if (!after?.views.some(({ id }) => id === view.id)) photoStore.delete(view.id);
  }
  await committed;
  announce("changed");
}

/** Copy a chosen file, since the file itself may be gone after a reload. Throws if it is plainly no photo. */
export async function readPhoto(file) {
  const { name, type, size } = file;
  const mayBePhoto = type.startsWith("image/") || ["", "application/octet-stream"].includes(type);
  if (!mayBePhoto || !size) {
    throw new Error(`${name} is not a photo, so it was left out. Take a photo, or choose a JPEG, PNG or HEIC file.`);
  }
  return { view: { id: newKey(), name, type, size }, bytes: await file.arrayBuffer() };
}

/** A view's photo, as a File. */
export async function photoOf({ id, name, type }) {
  const bytes = await finished((await transaction("readonly")).objectStore("photos").get(id));
  if (!bytes) throw new Error(`${name} is no longer in this browser.`);
  return new File([bytes], name, { type });
}

/** Tell the listeners of every tab: "changed", "progress", or "sent" with { scan, inspection }. */
export function announce(type, detail = {}) {
  events.dispatchEvent(new CustomEvent(type, { detail }));
  otherTabs.postMessage({ type, detail });
}

/** `listener` gets the announcement's detail, in which `elsewhere` is true if another tab made it. */
export function listen(type, listener) {
  events.addEventListener(type, (event) => listener(event.detail));
}

otherTabs.onmessage = ({ data }) => {
  events.dispatchEvent(new CustomEvent(data.type, { detail: { ...data.detail, elsewhere: true } }));
};
