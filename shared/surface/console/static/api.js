// The HTTP API. Paths are relative, since API Gateway may serve the console under a stage.

const tokenKey = "writ-token:" + location.pathname;

export const token = {
  get: () => localStorage.getItem(tokenKey),
  /** @param {string | null} value */
  set: (value) => (value ? localStorage.setItem(tokenKey, value) : localStorage.removeItem(tokenKey)),
};

export class Refused extends Error {
  /** @param {Refusal} refusal */
  constructor(refusal) {
    super(refusal.message);
    this.refusal = refusal;
  }
}

/**
 * Keeps integers that a double cannot hold as they were written, or else says that they are rounded.
 * @type {(key: string, value: unknown, context?: {source?: string}) => unknown}
 */
function exact(_, value, context) {
  if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  return context?.source && JSON.rawJSON ? JSON.rawJSON(context.source) : `about ${value} (this browser rounds it)`;
}

/** @type {(text: string) => any} */
export const parse = (text) => (/\d{16}/.test(text) ? JSON.parse(text, exact) : JSON.parse(text));

/**
 * @param {string} path
 * @param {{body?: unknown, signal?: AbortSignal, key?: string}} options
 * @returns {Promise<any>}
 */
export async function request(path, { body, signal, key } = {}) {
  const headers = new Headers({ Authorization: "Bearer " + token.get() });
  if (body) headers.set("Content-Type", "application/json");
  if (key) headers.set("Idempotency-Key", key);
  const response = await fetch(path, { method: body ? "POST" : "GET", body: body ? JSON.stringify(body) : null, headers, signal }).catch((error) => {
    throw signal?.aborted ? error : new Error("Writ cannot be reached.");
  });
  const text = await response.text();
  if (response.ok) return parse(text);
  if (response.status === 401 && !["v1/me", "console/session"].includes(path)) dispatchEvent(new Event("signed-out"));
  throw new Refused({ message: `Writ answered ${response.status}.`, ...(text.startsWith("{") ? parse(text) : {}), status: response.status });
}

/** @type {(id: string, rest?: string) => string} */
export const runPath = (id, rest = "") => `v1/runs/${encodeURIComponent(id)}${rest}`;

/** A key that makes a repeated submission start no second run. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/**
 * Repeats a look while the page is open and visible. The look gives the pause before the next,
 * in milliseconds. Calling the result looks again at once.
 * @param {AbortSignal} signal
 * @param {() => Promise<number>} look
 * @param {(error: unknown) => void} report hears each failure, and null after each success
 */
export function poll(signal, look, report) {
  let wake = () => {};
  let wanted = false;
  (async () => {
    while (!signal.aborted) {
      let pause = 3000;
      wanted = false;
      try {
        pause = await look();
        report(null);
      } catch (error) {
        if (!signal.aborted) report(error);
      }
      if (wanted) continue;
      await new Promise((resolve) => {
        wake = () => resolve(null);
        setTimeout(resolve, document.hidden ? Math.max(pause, 30e3) : pause);
      });
    }
  })();
  const again = () => {
    wanted = true;
    wake();
  };
  document.addEventListener("visibilitychange", again, { signal });
  return again;
}
