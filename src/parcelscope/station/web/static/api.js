// Calls to the station's API, and what the user is told of them.

const csrf = document.querySelector("meta[name=csrf]").content;

/** Resolves to the reply's JSON, or throws an Error with a message for the user and the HTTP `status`. */
export async function call(method, path, body, headers = {}) {
  if (!(body instanceof FormData)) [body, headers] = [JSON.stringify(body), { ...headers, "content-type": "application/json" }];
  const reply = await fetch(path, { method, body, headers: { ...headers, "x-csrf-token": csrf } }).catch(() => {
    throw new Error("The station did not answer. Check the connection and try again.");
  });
  const data = await reply.json().catch(() => null);
  if (reply.ok) return data;
  const fallback = reply.status === 413 ? "That is more than the station takes at once." : `The station answered ${reply.status}.`;
  const ended = reply.status === 401 && path !== "/api/session" && "Your session has ended. Log in again in another tab, then load this page again.";
  throw Object.assign(new Error(ended || data?.detail || fallback), { status: reply.status });
}

/** Run `work` unless the form is already busy, and show in the form what goes wrong. */
export async function attempt(form, work) {
  if (form.ariaBusy === "true") return;
  const problem = form.querySelector("[role=alert]");
  problem?.replaceChildren();
  form.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    if (problem) problem.textContent = error.message;
    else toast(error.message);
  } finally {
    form.ariaBusy = "false";
  }
}

export function toast(message) {
  const box = document.querySelector("#toast");
  box.textContent = message;
  clearTimeout(box.timer);
  box.timer = setTimeout(() => box.replaceChildren(), 6000);
}

/** Go to `path`, or load this page again, and show `message` there. It never resolves, so a form stays busy. */
export function leave(path, message) {
  if (message) sessionStorage.toast = message;
  if (path) location.assign(path);
  else location.reload();
  return new Promise(() => {});
}
