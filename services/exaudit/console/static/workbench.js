// A note, its codes and the chosen code's precedents. Trying a note and reviewing one both use it.

import { el, fill, keyed, quiet } from "./dom.js";
import { showNote } from "./note.js";
import { precedentsOf, verdictOf } from "./precedents.js";

export class Workbench {
  #note = el("div.note", { tabIndex: 0, role: "region", "aria-label": "The note" });
  #list = el("ul.codes", { tabIndex: 0, autofocus: true, role: "listbox", "aria-label": "Codes" });
  #why = el("section.why", { tabIndex: 0, "aria-label": "Precedents" });
  #warnings = el("div");
  #marks = [];
  #mention = 0;
  codes = [];

  /** `above` and `below` go around the list of codes. `remark` gives a code's state, for its row. */
  constructor(text, { bar, above, below, remark }) {
    Object.assign(this, { text, remark });
    const moves = el(
      "div.row.moves",
      {},
      keyed("j", "Next", () => this.move(1)),
      keyed("k", "Previous", () => this.move(-1)),
      keyed("m", "Next mention", () => this.#showMention(this.#mention + 1)),
    );
    const side = el("aside", {}, above, this.#warnings, this.#list, moves, below);
    this.element = el("div.workbench", {}, el("div.row.bar", {}, bar), this.#note, side, this.#why);
  }

  get chosen() {
    return this.codes.find((code) => code.label === this.label);
  }

  show(codes, result, label = this.label) {
    this.codes = codes;
    const warnings = [
      result.unlike_index && "This note is unlike those in the index, so check every code.",
      result.truncated && "The model read only the beginning of this note.",
    ];
    fill(this.#warnings, warnings.map((text) => text && el("p.problem", {}, text)));
    this.choose(codes.some((code) => code.label === label) ? label : codes[0]?.label);
  }

  move(steps) {
    const position = this.codes.indexOf(this.chosen) + steps;
    if (this.codes[position]) this.choose(this.codes[position].label);
  }

  choose(label) {
    this.label = label;
    this.#marks = showNote(this.#note, this.text, this.codes, this.chosen, (other) => this.choose(other));
    fill(this.#why, this.chosen ? precedentsOf(this.chosen) : quiet("The model suggests no code for this note."));
    this.showRows();
    requestAnimationFrame(() => {
      this.#showMention(0);
      this.#list.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
    });
  }

  showRows() {
    const rows = this.codes.map((code, position) =>
      el(
        "li",
        { id: `code-${position}`, role: "option", "aria-selected": code === this.chosen, onclick: () => this.choose(code.label) },
        el("b", {}, code.label),
        el("span.description", { title: code.description ?? "" }, code.description),
        verdictOf(code),
        this.remark?.(code),
      ),
    );
    fill(this.#list, rows).setAttribute("aria-activedescendant", `code-${this.codes.indexOf(this.chosen)}`);
  }

  #showMention(rank) {
    this.#mention = rank % Math.max(this.#marks.length, 1);
    this.#marks.forEach((mark, own) => mark.classList.toggle("current", own === this.#mention));
    const mark = this.#marks[this.#mention];
    if (mark) this.#note.scrollTop = mark.offsetTop - this.#note.clientHeight / 2;
  }
}
