// Who is logged in, and logging in again without leaving the page, so that no work on it is lost.
import { ApiError, send } from "./transport.js";

const dialog = document.querySelector("#log-in-again");
const SHORT_PATIENCE = { patience: 15_000 };

/** The user whom this page was made for. It is empty on the log-in page. */
export const userName = document.querySelector("meta[name=user]").content;

let csrf = document.querySelector("meta[name=csrf]").content;
let renewal = null;

export const csrfToken = () => csrf;

/**
 * Make sure that this page's user has a session, and ask for the password if not.
 * Calls that overlap share one dialog. Throws an ApiError if the user closes it.
 */
export function renewSession() {
  if (!userName) return Promise.resolve();
  renewal ??= renew().finally(() => {
    renewal = null;
  });
  return renewal;
}

async function renew() {
  let session = await currentSession();
  if (session?.name !== userName) {
    await askForPassword();
    session = await currentSession();
  }
  if (session?.name !== userName) {
    throw new ApiError(401, { code: "not_logged_in", detail: "Your session has ended. Log in again to go on." });
  }
  csrf = session.csrf;
}

async function currentSession() {
  try {
    return await send("GET", "/api/session", undefined, {}, SHORT_PATIENCE);
  } catch (error) {
    if (error.status === 401) return null;
    throw error;
  }
}

/** Resolves when the dialog closes, whether the user logged in or not. */
function askForPassword() {
  const form = dialog.querySelector("form");
  const alert = form.querySelector("[role=alert]");
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      await send("POST", "/api/session", { name: userName, password: form.elements.password.value });
      dialog.close();
    } catch (error) {
      alert.textContent = error.message;
    }
  };
  alert.replaceChildren();
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      form.reset();
      resolve();
    };
  });
}
