// The controls that say how a file is read. Each does what the commands' flag of the same name does.

import { el, fill } from "./dom.js";

/** Messages name these controls by their labels, which `console/wording.py` lists too. */
const COLUMN_ROLES = [
  { role: "text", parameter: "text_column", label: "Text columns", takesSeveral: true },
  { role: "id", parameter: "id_column", label: "Note id column" },
  { role: "patient", parameter: "patient_column", label: "Patient column" },
  { role: "encounter", parameter: "encounter_column", label: "Encounter column" },
  { role: "codes", parameter: "label_column", label: "Code columns", takesSeveral: true },
  { role: "date", parameter: "date_column", label: "Date column" },
];
const DATE_ORDERS = { "": "As the file shows", "month-first": "Month first", "day-first": "Day first" };

export class ReadingChoices {
  /** The values that the person has chosen, by parameter. The reader decides the rest. */
  #chosen = new Map();
  #onChange;
  #titles = [];
  #pickers = [];
  #format;
  columns = el("div.choices");
  others;

  constructor(onChange) {
    this.#onChange = onChange;
    this.#format = this.#bound("input_format", el("select", {}, option("", "As detected")));
    const dateOrders = Object.entries(DATE_ORDERS).map(([value, text]) => option(value, text));
    const typed = (parameter, placeholder) => this.#bound(parameter, el("input", { placeholder, spellcheck: false }));
    const superseded = el("input", { type: "checkbox" });
    superseded.onchange = () => this.#choose("include_superseded", superseded.checked ? ["true"] : []);
    const controls = [
      stacked("Format", this.#format),
      stacked("Encoding", typed("encoding", "windows-1250")),
      stacked("Sheet", typed("sheet", "")),
      stacked("Code separator", typed("label_separator", "")),
      stacked("Date order", this.#bound("date_order", el("select", {}, dateOrders))),
      el("label.ticked", {}, superseded, " Read superseded documents"),
    ];
    this.others = el("details", {}, el("summary", {}, "Format, encoding and more"), el("div.choices", {}, controls));
  }

  /** Return the choices as the pairs of a query. */
  query() {
    return [...this.#chosen].flatMap(([parameter, values]) => values.map((value) => [parameter, value]));
  }

  /** Show what a preview found. The controls are made anew only for other columns, so that the focus stays. */
  show({ titles, columns, formats }) {
    if (this.#format.length === 1) this.#format.append(...formats.map((name) => option(name, name)));
    if (titles.length && String(titles) !== String(this.#titles)) {
      this.#titles = titles;
      this.#pickers = COLUMN_ROLES.map((kind) => (kind.takesSeveral ? this.#ticks(kind) : this.#menu(kind)));
      const elements = this.#pickers.map((picker) => picker.element);
      fill(this.columns, elements);
    }
    this.#pickers.forEach((picker) => picker.show(columns));
  }

  #choose(parameter, values) {
    this.#chosen.set(parameter, values.filter(Boolean));
    this.#onChange();
  }

  #bound(parameter, control) {
    control.onchange = () => this.#choose(parameter, [control.value]);
    // Enter would submit the form around the control, before the person has seen what their choice does.
    control.onkeydown = (event) => {
      if (event.key !== "Enter" || control.tagName !== "INPUT") return;
      event.preventDefault();
      control.onchange();
    };
    return control;
  }

  #chosenTitles(parameter) {
    return this.#chosen.get(parameter) ?? [];
  }

  #menu({ role, parameter, label }) {
    const automatic = option("", "");
    const options = this.#titles.map((title) => option(title, title));
    const select = this.#bound(parameter, el("select", {}, automatic, options));
    const [chosen = ""] = this.#chosenTitles(parameter);
    // A column that is gone, as after a change of sheet, stays listed until the person chooses another.
    if (chosen && !this.#titles.includes(chosen)) select.append(option(chosen, chosen));
    select.value = chosen;
    function show(columns) {
      const found = columns[role] ? `${columns[role].join(", ")} (found)` : "None found";
      automatic.text = select.value || !columns.text ? "Automatic" : found;
    }
    return { element: stacked(label, select), show };
  }

  #ticks({ role, parameter, label }) {
    const onchange = () => {
      const ticked = boxes.filter((box) => box.checked).map((box) => box.value);
      this.#choose(parameter, ticked);
    };
    const titles = new Set([...this.#titles, ...this.#chosenTitles(parameter)]);
    const boxes = [...titles].map((title) => el("input", { type: "checkbox", value: title, onchange }));
    const list = boxes.map((box) => el("label", {}, box, " ", box.value));
    const summary = el("summary");
    const details = el("details.ticks", {}, summary, el("div", {}, list));
    const show = (columns) => {
      const chosen = this.#chosenTitles(parameter);
      const read = chosen.length ? chosen : (columns[role] ?? []);
      const nothing = columns.text || role === "text" ? "None found" : "Automatic";
      for (const box of boxes) box.checked = read.includes(box.value);
      fill(summary, read.join(", ") || nothing, !chosen.length && read.length > 0 && " (found)");
      if (role === "text" && !read.length) details.open = true;
    };
    return { element: el("fieldset", {}, el("legend", {}, label), details), show };
  }
}

function option(value, text) {
  return el("option", { value }, text);
}

function stacked(text, control) {
  return el("label.stacked", {}, el("span", {}, text), control);
}
