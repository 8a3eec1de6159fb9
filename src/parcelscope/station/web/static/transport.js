// One HTTP request, with a time-out. It uses XMLHttpRequest because fetch cannot report an upload's progress.

const PATIENCE_MS = 60_000;

/**
 * A failed request, with a message for the user.
 * `status` is the HTTP status, or 0 if no whole reply came. `code` names the cause, and `reply` is the refusal's JSON.
 */
export class ApiError extends Error {
  constructor(status, reply) {
    super(reply.detail);
    this.status = status;
    this.code = reply.code;
    this.reply = reply;
  }
}

/**
 * Send a request. Resolves to the reply's JSON (null if it has none), or throws an ApiError.
 *
 * `patience`: give up after this many milliseconds in which nothing was sent or received.
 * `onProgress(share)`: told how much of the body has gone, from 0 to 1. It may return a new patience.
 * `signal`: an AbortSignal that ends the request.
 * `responseType`: "document" resolves to a parsed HTML page instead.
 */
export function send(method, path, body, headers = {}, options = {}) {
  const { patience = PATIENCE_MS, onProgress, signal, responseType = "json" } = options;
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    let timer = setTimeout(abort, patience);
    signal?.addEventListener("abort", abort);

    request.upload.onprogress = ({ loaded, total }) => {
      clearTimeout(timer);
      timer = setTimeout(abort, onProgress?.(loaded / total) ?? patience);
    };
    request.onloadend = () => {
      clearTimeout(timer);
      const { status, response } = request;
      const whole = response !== null || status === 204;
      if (status >= 200 && status < 300 && whole) resolve(response);
      else reject(failure(status, response));
    };

    request.open(method, path);
    request.responseType = responseType;
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    if (body === undefined || body instanceof FormData) {
      request.send(body);
    } else {
      request.setRequestHeader("content-type", "application/json");
      request.send(JSON.stringify(body));
    }
  });
}

function failure(status, reply) {
  if (status < 300) {
    const detail = "The station did not answer. Check the connection and try again.";
    return new ApiError(0, { code: "no_answer", detail });
  }
  if (typeof reply?.detail === "string") return new ApiError(status, reply);
  const detail = status === 413 ? "That is more than the station takes at once." : `The station answered ${status}.`;
  return new ApiError(status, { code: "unexplained", detail });
}
