// Calls to the server. A failure is thrown with the server's own message, and `main.js` shows any that is not caught.

export const session = { needs_key: false, name: "", rights: [] };
export const may = (right) => session.rights.includes(right);

export const get = (path, query) => call("GET", withQuery(path, query));
export const post = (path, body, query) => call("POST", withQuery(path, query), body);
export const remove = (path) => call("DELETE", path);

/** Like `get`, for a call that no person asked for. It does not keep the session from timing out. */
export const poll = (path, query) => call("GET", withQuery(path, query), undefined, { "exaudit-background": "1" });

/** Wrap `ask` so that only its newest call is answered. A slow earlier call resolves to null. */
export function newestOnly(ask) {
  let newest;
  return async (...values) => {
    const own = ask(...values);
    newest = own;
    const answer = await own;
    return own === newest ? answer : null;
  };
}

function withQuery(path, query) {
  return query ? `${path}?${new URLSearchParams(query)}` : path;
}

async function call(method, path, body, ownHeaders = {}) {
  const isFile = body instanceof Blob;
  const headers = isFile ? ownHeaders : { ...ownHeaders, "content-type": "application/json" };
  if (!session.needs_key) {
    headers["exaudit-end-user"] = encodeURIComponent(localStorage.getItem("name") ?? "");
  }
  let reply;
  try {
    reply = await fetch(path, { method, headers, body: isFile ? body : JSON.stringify(body) });
  } catch {
    throw new Error("The server does not answer. Try again; whatever was shown as saved is kept.");
  }
  if (reply.status === 401) dispatchEvent(new Event("unauthenticated"));
  if (!reply.ok) throw await errorOf(reply);
  return reply.json();
}

async function errorOf(reply) {
  const unexplained = { error: { message: `The server answered ${reply.status}.` } };
  const { error } = await reply.json().catch(() => unexplained);
  return Object.assign(new Error(error.message), { reason: error.reason, status: error.status });
}
