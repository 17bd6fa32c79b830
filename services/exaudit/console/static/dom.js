// Building the page. Every string becomes a text node, so nothing that a user supplies is ever read as markup.

/** `el("a.quiet", {href}, "text")`. Children may be lists; false, null and "" are left out. */
export function el(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child || child === 0) element.append(child);
  return element;
}

export const button = (text, onclick, properties = {}) => el("button", { type: "button", onclick, ...properties }, text);
export const link = (text, href, properties = {}) => el("a", { href, ...properties }, text);
export const field = (text, input) => el("label", {}, text, " ", input);
export const quiet = (...children) => el("p.quiet", {}, children);

/** A button that shows its key. `main.js` clicks it when the key is pressed. */
export function keyed(key, text, onclick, properties = {}) {
  return button([text, el("kbd", { "aria-hidden": true }, key)], onclick, { "aria-keyshortcuts": key, ...properties });
}

/** A heading that starts with "#" is that of a column of numbers. */
export function table(headings, rows) {
  const cell = (tag, column) => (headings[column].startsWith("#") ? `${tag}.number` : tag);
  const head = headings.map((text, column) => el(cell("th", column), { scope: "col" }, text.replace("#", "")));
  const body = rows.map((row) => el("tr", {}, row.map((value, column) => el(cell("td", column), {}, value))));
  return el("table", {}, el("thead", {}, el("tr", {}, head)), el("tbody", {}, body));
}

/** Resolves to what `content` passes to its `close`, or to null on Escape. */
export function ask(title, content) {
  return new Promise((resolve) => {
    const dialog = el("dialog", { "aria-label": title, onclose: () => close(null) });
    function close(answer) {
      dialog.close();
      dialog.remove();
      resolve(answer);
    }
    document.body.append(fill(dialog, el("h2", {}, title), content(close), keyed("Esc", "Cancel", () => close(null))));
    dialog.showModal();
  });
}

export function form(submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    return submit();
  };
  return el("form", { onsubmit }, children);
}

export function say(text) {
  document.getElementById("status").textContent = text;
}

export function complain(text) {
  document.getElementById("alert").textContent = text;
}

/** Says what is going on until the work is over. */
export async function during(text, work) {
  complain("");
  say(text);
  try {
    return await work;
  } finally {
    say("");
  }
}

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
/** "STATUS_TRUE_POSITIVE" to "true positive". */
export const words = (constant) => constant.split("_").slice(1).join(" ").toLowerCase();
