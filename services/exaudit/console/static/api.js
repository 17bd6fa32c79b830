// Calls to the server. A failure is thrown with the server's own message, and `main.js` shows any that is not caught.

export const session = { needs_key: false, name: "", rights: [] };
export const may = (right) => session.rights.includes(right);

async function call(method, path, body) {
  const isFile = body instanceof Blob;
  const headers = isFile ? {} : { "content-type": "application/json" };
  if (!session.needs_key) headers["exaudit-end-user"] = encodeURIComponent(localStorage.getItem("name") ?? "");
  let reply;
  try {
    reply = await fetch(path, { method, headers, body: isFile ? body : JSON.stringify(body) });
  } catch {
    throw new Error("The server does not answer. Try again; whatever was shown as saved is kept.");
  }
  if (reply.ok) return reply.json();
  const { error } = await reply.json().catch(() => ({ error: { message: `The server answered ${reply.status}.` } }));
  throw Object.assign(new Error(error.message), { reason: error.reason, status: error.status });
}

const withQuery = (path, query) => (query ? `${path}?${new URLSearchParams(query)}` : path);

export const get = (path, query) => call("GET", withQuery(path, query));
export const post = (path, body, query) => call("POST", withQuery(path, query), body);
export const remove = (path) => call("DELETE", path);

/** Wraps `ask` so that only the newest call is answered: a slow earlier reply resolves to null. */
export function newestOnly(ask) {
  let newest;
  return async (...values) => {
    const own = (newest = ask(...values));
    const answer = await own;
    return own === newest ? answer : null;
  };
}
