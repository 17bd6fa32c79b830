// A note, its codes, and the chosen code's precedents and book page. Trying a note and reviewing one both use it.

import { legend } from "./assertions.js";
import { editsOf } from "./bill.js";
import { BookPanel } from "./book-panel.js";
import { el, fill, keyButton, quiet } from "./dom.js";
import { NoteView } from "./note-view.js";
import { precedentsOf } from "./precedents.js";
import { isAudited, objectionTo, reasonsFor, verdictOf } from "./verdict.js";
import { WordPicker } from "./word-picker.js";

export class Workbench {
  #legend = el("div.legend", { role: "group", "aria-label": "Legend" });
  #list = el("ul.codes", { tabIndex: 0, autofocus: true, role: "listbox", "aria-label": "Codes" });
  #why = el("section.why", { tabIndex: 0, "aria-label": "Precedents" });
  #warnings = el("div.warnings");
  #editList = el("div", { "aria-live": "polite" });
  #note;
  #book;
  #picker;
  #remark;
  #onMark;
  #marksOf;
  #chosenLabel;
  #edits = [];
  #hasOwnEdits = false;
  codes = [];

  /**
   * `bar` goes over the note, and `above` and `below` go around the codes. `remark` gives a code's state.
   * `documents` are the `{ id, start, end }` of the tabs, and `serviceDate` decides the book's release.
   * With `onReplace(oldLabel, newLabel)`, a code of the book can be chosen in place of the chosen one.
   * With `onMark(label, { start, end })`, words can be marked as evidence, and `marksOf(label)` gives those that are.
   * All offsets are in UTF-16 units of the whole `text`.
   */
  constructor(text, { bar, above, below, remark, documents, serviceDate, onReplace, onMark, marksOf }) {
    this.#remark = remark;
    this.#onMark = onMark;
    this.#marksOf = marksOf;
    this.#note = new NoteView(text, documents, (label) => this.choose(label));
    this.#picker = new WordPicker(this.#note, (span) => onMark(this.#chosenLabel, span));
    const replace = (oldLabel, newLabel) => {
      this.#list.focus();
      onReplace(oldLabel, newLabel);
    };
    const onResize = () => this.#note.scrollToCurrent();
    this.#book = new BookPanel({ serviceDate, onReplace: onReplace && replace, onResize });
    new ResizeObserver(() => this.#scrollToChosenRow()).observe(this.#list);
    this.element = el(
      "div.workbench",
      {},
      el("div.row.bar", {}, bar),
      this.#note.tabs.element,
      this.#note.element,
      this.#book.element,
      this.#underNote(),
      el("aside", {}, above, this.#warnings, this.#list, this.#moves(), below),
      this.#why,
    );
  }

  get chosen() {
    return this.codes.find((code) => code.label === this.#chosenLabel);
  }

  /** Show these codes and the result's warnings. The code `label` is chosen, or else the first. */
  show(codes, result, label = this.#chosenLabel) {
    this.codes = codes;
    const warnings = warningsOf(result).map((text) => el("p.problem", {}, text));
    const book = result.book_release && el("p.quiet.book", {}, `Code book: ${result.book_release}`);
    fill(this.#warnings, book, warnings, this.#editList);
    if (!this.#hasOwnEdits) this.#listEdits(result);
    fill(this.#legend, legend({ hasAssertions: Boolean(result.language), hasMarks: Boolean(this.#marksOf) }));
    const isListed = codes.some((code) => code.label === label);
    this.choose(isListed ? label : codes[0]?.label);
  }

  /** Show these edits from now on, in place of any result's. */
  showEdits(edits) {
    this.#hasOwnEdits = true;
    this.#listEdits({ edits });
    this.#book.show(this.chosen?.label, edits);
  }

  #listEdits(result) {
    this.#edits = result.edits;
    fill(this.#editList, editsOf(result));
  }

  choose(label) {
    if (label !== this.#chosenLabel) this.#picker.stop();
    this.#chosenLabel = label;
    const { chosen } = this;
    fill(this.#why, chosen ? explanationOf(chosen) : quiet("The model suggests no code for this note."));
    this.#book.show(chosen?.label, this.#edits);
    this.showRows();
    requestAnimationFrame(() => this.#scrollToChosenRow());
  }

  /** Draw again what a decision may have changed: the codes' rows, and the marks in the note. */
  showRows() {
    const { chosen } = this;
    const rows = this.codes.map((code, position) => this.#row(code, position));
    fill(this.#list, rows);
    if (chosen) this.#list.setAttribute("aria-activedescendant", `code-${this.codes.indexOf(chosen)}`);
    else this.#list.removeAttribute("aria-activedescendant");
    const marks = chosen && this.#marksOf?.(chosen.label);
    this.#note.show(this.codes, chosen, marks ?? []);
    if (this.#picker.isActive) this.#picker.show();
  }

  #scrollToChosenRow() {
    this.#list.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }

  #underNote() {
    // Pressing the button must not take the focus, since the selection could go with it.
    const onmousedown = (event) => event.preventDefault();
    const mark = this.#onMark && keyButton("e", "Mark evidence", () => this.#markEvidence(), { onmousedown });
    return el("div.row.under-note", {}, this.#note.caption, mark, this.#book.toggle, this.#legend);
  }

  #moves() {
    const nextMention = () => {
      this.#picker.stop();
      this.#note.nextMention();
    };
    return el(
      "div.row.moves",
      {},
      keyButton("j", "Next", () => this.#move(1)),
      keyButton("k", "Previous", () => this.#move(-1)),
      keyButton("m", "Next mention", nextMention),
    );
  }

  #row(code, position) {
    const properties = {
      id: `code-${position}`,
      role: "option",
      "aria-selected": code.label === this.#chosenLabel,
      onclick: () => this.choose(code.label),
    };
    return el(
      "li",
      properties,
      el("b", {}, code.label),
      this.#descriptionOf(code),
      verdictOf(code),
      objectionTo(code),
      this.#remark?.(code),
    );
  }

  /** A code that the model does not describe gets the book's description, once that has come. */
  #descriptionOf({ label, description }) {
    const element = el("span.description");
    const write = (text) => Object.assign(element, { textContent: text, title: text });
    if (description) write(description);
    else this.#book.describe(label).then(write);
    return element;
  }

  #move(steps) {
    const code = this.codes[this.codes.indexOf(this.chosen) + steps];
    if (code) this.choose(code.label);
  }

  /** Mark the selected words as the chosen code's evidence. With none selected, let the person pick some. */
  #markEvidence() {
    if (!this.chosen) {
      fill(this.#note.caption, el("b", {}, "Add a code first, and then mark its evidence."));
      return;
    }
    const selected = this.#note.selection();
    if (!selected) {
      this.#picker.start();
      return;
    }
    this.#picker.stop();
    getSelection().removeAllRanges();
    this.#onMark(this.#chosenLabel, selected);
  }
}

function warningsOf(result) {
  const warnings = [...result.warnings];
  if (result.unlike_index) warnings.push("This note is unlike those in the index, so check every code.");
  if (result.truncated) warnings.push("The model read only the beginning of this note.");
  return warnings;
}

function explanationOf(code) {
  return [
    el("h2", {}, code.label, " ", el("span.description", {}, code.description), " ", verdictOf(code)),
    quiet(reasonsFor(code).join("; ")),
    code.book_entry && quiet(`Book entry: ${code.book_entry}`),
    isAudited(code) && precedentsOf(code),
  ];
}
