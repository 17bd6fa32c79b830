// Building the page. Every string becomes a text node, so nothing that a user supplies is ever read as markup.

/** Make an element, as in `el("a.quiet", { href }, "text")`. The children are those of `fill`. */
export function el(selector, properties = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(properties)) {
    const isAttribute = name.includes("-") || name === "role";
    if (isAttribute) element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, children);
}

/** Replace an element's children. They may come in lists, and false, null and "" are left out. */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

export const link = (text, href, properties = {}) => el("a", { href, ...properties }, text);
export const field = (text, input) => el("label", {}, text, " ", input);
export const quiet = (...children) => el("p.quiet", {}, children);
export const keyHint = (key) => el("kbd", { "aria-hidden": true }, key);

export function button(text, onclick, properties = {}) {
  return el("button", { type: "button", onclick, ...properties }, text);
}

/** Make a button that shows its key. `keyboard.js` clicks it when the key is pressed. */
export function keyButton(key, text, onclick, properties = {}) {
  return button([text, keyHint(key)], onclick, { "aria-keyshortcuts": key, ...properties });
}

/** Wrap a click's handler so that it passes over the second click of a double-click. */
export function oncePerDoubleClick(onclick) {
  return (event) => (event.detail > 1 ? undefined : onclick());
}

export function form(submit, ...children) {
  function onsubmit(event) {
    event.preventDefault();
    return submit();
  }
  return el("form", { onsubmit }, children);
}

/** Make a table. A heading that starts with "#" is that of a column of numbers. */
export function table(headings, rows) {
  const alignment = (column) => (headings[column].startsWith("#") ? ".number" : "");
  const headingCell = (text, column) => el(`th${alignment(column)}`, { scope: "col" }, text.replace("#", ""));
  const cell = (value, column) => el(`td${alignment(column)}`, {}, value);
  const head = el("tr", {}, headings.map(headingCell));
  const body = rows.map((row) => el("tr", {}, row.map(cell)));
  return el("table", {}, el("thead", {}, head), el("tbody", {}, body));
}
