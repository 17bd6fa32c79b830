// What the code book says of the chosen code: its entry, its edits on the bill, its notes and the codes around it.

import { post } from "./api.js";
import { editLine, isSameCode } from "./bill.js";
import { button, el, fill, keyButton, oncePerDoubleClick, quiet } from "./dom.js";

const NOTE_TITLES = {
  excludes1: "Excludes1",
  code_first: "Code first",
  use_additional_code: "Use additional code",
  code_also: "Code also",
  excludes2: "Excludes2",
  includes: "Includes",
  inclusion_terms: "Inclusion terms",
  general: "Note",
};
/** A longer list starts closed, since it would push the notes out of sight. */
const FEW_CHOICES = 5;
const HIDDEN_KEY = "book-hidden";

/** Whether a book applied to the last note, so that the next one is laid out rightly from the start. */
let hasBook = false;

export class BookPanel {
  element = el("section.book-page", { tabIndex: 0, "aria-label": "Code book" });
  toggle = keyButton("b", "Book", () => this.#toggle());
  #serviceDate;
  #onReplace;
  #onResize;
  #lookUps = new Map();
  #chosenLabel;
  /** The code whose page is shown. It is not the chosen one while the person looks around the book. */
  #shownLabel;
  #edits = [];

  /** `onResize` is called when the panel comes or goes. */
  constructor({ serviceDate, onReplace, onResize }) {
    this.#serviceDate = serviceDate;
    this.#onReplace = onReplace;
    this.#onResize = onResize;
    this.#layOut();
  }

  /** Show the page of the code `label`, with those of the bill's `edits` that concern it. */
  show(label, edits = []) {
    const isUnchanged = label === this.#chosenLabel && JSON.stringify(edits) === JSON.stringify(this.#edits);
    if (isUnchanged) return;
    this.#chosenLabel = label;
    this.#edits = edits;
    this.#open(label);
  }

  async #open(label) {
    this.#shownLabel = label;
    fill(this.element, quiet(label ? "Looking it up…" : "No code is chosen."));
    if (!label) return;
    const found = await this.#lookUp(label).catch((error) => ({ has_book: hasBook, failure: error.message }));
    if (label !== this.#shownLabel) return;
    hasBook = found.has_book;
    fill(this.element, this.#content(label, found));
    this.element.scrollTop = 0;
    this.#layOut();
  }

  /** Resolve to the book's description of a code, or to "" if it has none or cannot be reached. */
  async describe(label) {
    const found = await this.#lookUp(label).catch(() => null);
    return found?.page?.description ?? "";
  }

  /** Ask the server about each code once, unless that fails. */
  #lookUp(label) {
    if (!this.#lookUps.has(label)) {
      const asking = post("api/book/code", { label, service_date: this.#serviceDate ?? "" });
      asking.catch(() => this.#lookUps.delete(label));
      this.#lookUps.set(label, asking);
    }
    return this.#lookUps.get(label);
  }

  #toggle() {
    localStorage.setItem(HIDDEN_KEY, this.element.hidden ? "" : "yes");
    this.#layOut();
  }

  #layOut() {
    const isHidden = !hasBook || Boolean(localStorage.getItem(HIDDEN_KEY));
    this.toggle.hidden = !hasBook;
    this.toggle.ariaExpanded = !isHidden;
    if (isHidden === this.element.hidden) return;
    this.element.hidden = isHidden;
    this.#onResize();
  }

  #content(label, { page, more_specific, siblings, problem, failure }) {
    const isChosen = label === this.#chosenLabel;
    const edits = this.#edits.filter((edit) => edit.labels.some((billed) => isSameCode(billed, label)));
    const isSaidByAnEdit = edits.some((edit) => edit.message === problem);
    return [
      !isChosen && el("p", {}, this.#link(this.#chosenLabel, `← Back to ${this.#chosenLabel}`)),
      page && this.#entry(page, isChosen),
      edits.map(editLine),
      problem && !isSaidByAnEdit && el("p.problem", {}, problem.replaceAll("`", "")),
      failure && [el("p.problem", {}, failure), this.#link(label, "Try again")],
      page && [
        this.#choices("More specific", more_specific, { open: !page.billable || more_specific.length <= FEW_CHOICES }),
        notesOf(page),
        this.#choices("Other siblings", siblings, { open: false }),
        this.#choices("Parents", page.parents, { open: false }),
        page.borrowed.length > 0 && quiet(`With the ${page.borrowed.join(", the ")}.`),
      ],
    ];
  }

  #entry(page, isChosen) {
    return [
      el("h2", {}, page.code, " ", el("span.description", {}, page.description)),
      quiet(`${page.billable ? "Billable" : "Not billable"} in ${page.release}`, !isChosen && this.#useButton(page)),
    ];
  }

  #choices(title, codes, { open }) {
    if (!codes.length) return null;
    const row = (code) => el("li", {}, this.#link(code.code), el("span", {}, code.description), this.#useButton(code));
    const summary = el("summary", {}, title, " ", el("span.quiet", {}, codes.length));
    return el("details", { open }, summary, el("ul.book-codes", {}, codes.map(row)));
  }

  /** Make a button that turns to a code's page. The focus stays in the panel, though the button goes. */
  #link(label, text = label) {
    const turn = () => {
      this.element.focus();
      this.#open(label);
    };
    return button(text, turn, { className: "link" });
  }

  #useButton({ code, billable }) {
    const chosen = this.#chosenLabel;
    if (!this.#onReplace || !billable || isSameCode(code, chosen)) return null;
    const properties = { className: "use", "aria-label": `Use ${code} in place of ${chosen}` };
    return button("Use", oncePerDoubleClick(() => this.#onReplace(chosen, code)), properties);
  }
}

/** List a code's notes, the most binding first. Those of a whole section or chapter start closed. */
function notesOf({ code, inclusion_terms, notes }) {
  const own = inclusion_terms.length ? [{ kind: "includes", at: code, lines: inclusion_terms }] : [];
  const all = [...own, ...notes];
  const ordered = Object.keys(NOTE_TITLES).flatMap((kind) => all.filter((note) => note.kind === kind));
  return ordered.map(({ kind, at, lines }) => {
    const place = at !== code && el("span.quiet", {}, ` from ${at}`);
    // The book's line may go on from its title, as in "Code first, if applicable".
    const list = el("ul", {}, lines.map((line) => el("li", {}, line.replace(/^, /, ""))));
    return el("details", { open: !at.includes("-") }, el("summary", {}, NOTE_TITLES[kind], place), list);
  });
}
