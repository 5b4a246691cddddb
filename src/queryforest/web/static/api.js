// Calls to the server. Addresses are relative, so that the page works under a proxy's prefix.

const PERMANENT = [400, 404, 409, 413, 422];
const PATIENCE_MS = 15_000;

/** `trouble` is the error that shows the server to be out of reach, or null. */
export const connection = Object.assign(new EventTarget(), { trouble: null });

class ApiError extends Error {
  constructor(status, detail) {
    super(detail ?? (status ? `The server answered with status ${status}.` : "The server does not answer."));
    this.status = status;
    // A proxy's own 404 has no detail, and says nothing about the request.
    this.permanent = PERMANENT.includes(status) && detail !== undefined;
  }
}

/** Names a change or an upload. `crypto.randomUUID` is missing on a page that another machine serves without TLS. */
export const randomKey = () =>
  Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join("-");

export const get = (path, query, options) =>
  call("GET", query ? `${path}?${new URLSearchParams(query)}` : path, undefined, options);
export const post = (path, body, options) => call("POST", path, body, options);
export const put = (path, body, options) => call("PUT", path, body, options);

async function call(method, path, body, { slow = false, file = false } = {}) {
  const request = { method, cache: "no-store", signal: slow ? null : AbortSignal.timeout(PATIENCE_MS) };
  if (body !== undefined) {
    const isFile = body instanceof Blob;
    request.body = isFile ? body : JSON.stringify(body);
    request.headers = { "Content-Type": isFile ? "application/octet-stream" : "application/json" };
  }
  let status = 0;
  let refusal = {};
  try {
    const response = await fetch(`api/v1/${path}`, request);
    if (response.ok) {
      const reply = response.status === 204 ? null : await (file ? response.blob() : response.json());
      setTrouble(null);
      return reply;
    }
    status = response.status;
    refusal = (await response.json()) ?? {};
  } catch {
    // No reply, or not one of ours: the error below says which.
  }
  const { detail, newer } = refusal;
  const error = Object.assign(new ApiError(status, detail), { newer });
  setTrouble([0, 401, 403].includes(status) || detail === undefined ? error : null);
  throw error;
}

function setTrouble(trouble) {
  const changed = connection.trouble?.message !== trouble?.message;
  connection.trouble = trouble;
  if (changed) connection.dispatchEvent(new Event("change"));
}
