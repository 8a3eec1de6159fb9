// Sends the waiting scans, one at a time, until the station has acknowledged or refused each. It runs on every page.
import { call } from "../api.js";
import { renewSession, userName } from "../session.js";
import { allScans, announce, changeScan, listen, photoOf } from "./storage.js";

const STALL_MS = 20_000; // with no byte sent
const ANSWER_MS = 60_000; // after the last byte, while the station inspects
const ANSWER_MS_PER_VIEW = 10_000;
const LONGEST_PAUSE_MS = 30_000;
const WORTH_RETRYING = [401, 403, 408, 429]; // besides silence and 5xx

/** By a scan's key: { share } while it is being sent, and { failures, cause, nextTry } after a failure. */
export const attempts = new Map();

let current = null; // { key, controller } of the upload under way
let running = false;
let timer;

/** This user's scans that have left the form and have not reached the station. */
export async function unsentScans() {
  return (await allScans()).filter((scan) => scan.owner === userName && scan.state !== "draft");
}

/** Start sending, and go on whenever there is something to send. */
export function startOutbox() {
  listen("changed", run);
  addEventListener("online", retryNow);
  run();
}

/** End every pause between tries. */
export function retryNow() {
  for (const attempt of attempts.values()) attempt.nextTry = 0;
  run();
}

/** Stop sending a scan, and delete it with its photos. */
export async function discard(key) {
  await changeScan(key, () => null);
  if (current?.key === key) current.controller.abort();
}

async function run() {
  if (running) return;
  running = true;
  clearTimeout(timer);
  try {
    for (;;) {
      const waiting = (await unsentScans()).filter((scan) => scan.state === "waiting");
      const nextTries = waiting.map((scan) => attempts.get(scan.key)?.nextTry ?? 0);
      const due = waiting.find((_, place) => nextTries[place] <= Date.now());
      if (!due) {
        const soonest = Math.min(...nextTries);
        if (soonest < Infinity) timer = setTimeout(run, soonest - Date.now());
        return;
      }
      await tryToSend(due);
    }
  } finally {
    running = false;
  }
}

async function tryToSend(scan) {
  const failures = attempts.get(scan.key)?.failures ?? 0;
  const report = (attempt) => {
    attempts.set(scan.key, { failures, ...attempt });
    announce("progress");
  };
  current = { key: scan.key, controller: new AbortController() };
  report({ share: 0 });
  try {
    // A refusal that comes in the middle of an upload can look like a cut connection, so ask about the session first.
    if (failures) await renewSession();
    const inspection = await upload(scan, current.controller.signal, (share) => report({ share }));
    announce("sent", { scan, inspection: inspection.id });
    await changeScan(scan.key, () => null);
    attempts.delete(scan.key);
  } catch (error) {
    if (error.status >= 400 && error.status < 500 && !WORTH_RETRYING.includes(error.status)) {
      await changeScan(scan.key, (stored) => stored && { ...stored, state: "refused", refusal: error.reply });
    } else {
      // A user who closed the log-in dialog is not asked again until they press a button.
      const pause = error.status === 401 ? Infinity : Math.min(1000 * 2 ** failures, LONGEST_PAUSE_MS);
      report({ failures: failures + 1, cause: error, nextTry: Date.now() + pause });
    }
  } finally {
    current = null;
  }
}

async function upload({ key, fields, views, retake }, signal, onShare) {
  const body = new FormData();
  for (const view of views) body.append("photos", await photoOf(view));
  if (!retake) {
    body.append("tracking_number", fields.number);
    body.append("attributes", JSON.stringify(fields.attributes));
    if (fields.staged) body.append("staged", "true");
    for (const [name, value] of Object.entries(fields.lasting)) body.append(name, value);
  } else if (retake.view !== null) {
    body.append("views", retake.view);
  }
  signal.throwIfAborted();

  const onProgress = (share) => {
    onShare(share);
    return share < 1 ? STALL_MS : ANSWER_MS + ANSWER_MS_PER_VIEW * views.length;
  };
  const path = retake ? `/api/inspections/${retake.inspection}/retakes` : "/api/inspections";
  return call("POST", path, body, { "idempotency-key": key }, { patience: STALL_MS, onProgress, signal });
}
