// The part of the page that shows a note: its documents as tabs, the chosen code's mentions, and the selection.

import { DocumentTabs } from "./document-tabs.js";
import { el, fill } from "./dom.js";
import { number } from "./format.js";
import { describeSpan, showNote, spansOf, startsIn } from "./note.js";
import { rangeOf, select, selectedSpan } from "./selection.js";

export class NoteView {
  element = el("div.note", { id: "note", tabIndex: 0, role: "region", "aria-label": "The note" });
  caption = el("span.caption", { "aria-live": "polite" });
  #documents;
  #choose;
  #codes = [];
  #chosen;
  #marks = [];
  #elements = new Map();
  /** The position, among the chosen code's spans and then people's marks, of the one that the person is on. */
  #current = 0;

  /** `choose` is given the label of another code when its evidence is clicked. */
  constructor(text, documents, choose) {
    this.text = text;
    this.#choose = choose;
    this.#documents = documents?.length > 1 ? documents : [{ id: "", start: 0, end: text.length }];
    /** The document that is in view. */
    this.part = this.#documents[0];
    this.tabs = new DocumentTabs(this.#documents, (part) => this.#openTab(part));
  }

  /** The mention or mark that the person is on, if it is in view. */
  get currentSpan() {
    const span = this.#stops[this.#current];
    return span && startsIn(this.part, span) ? span : null;
  }

  get #stops() {
    return [...spansOf(this.#chosen), ...this.#marks];
  }

  /** Mark the evidence of `chosen`. If it was the chosen code already, the person keeps their place. */
  show(codes, chosen, marks) {
    const isSameCode = chosen && chosen.label === this.#chosen?.label;
    const selected = this.selection();
    this.#codes = codes;
    this.#chosen = chosen;
    this.#marks = marks;
    this.#draw();
    if (!isSameCode) this.#goTo(this.#positionOfFocus());
    if (selected && startsIn(this.part, selected)) this.select(selected);
  }

  nextMention() {
    this.#goTo(this.#current + 1);
  }

  /** Return the selected words of the note as `{ start, end }`, or null if there are none. */
  selection() {
    const selected = selectedSpan(this.element);
    return selected && { start: this.part.start + selected.start, end: this.part.start + selected.end };
  }

  select(span) {
    select(this.#rangeOf(span));
  }

  boxOf(span) {
    return this.#rangeOf(span).getBoundingClientRect();
  }

  /** Scroll `span` to the middle of the note, unless `onlyIfHidden` and it can be seen already. */
  scrollTo(span, { onlyIfHidden = false } = {}) {
    const box = this.boxOf(span);
    const frame = this.element.getBoundingClientRect();
    if (onlyIfHidden && box.top >= frame.top && box.bottom <= frame.bottom) return;
    this.element.scrollTop += box.top - frame.top - frame.height / 2;
  }

  scrollToCurrent() {
    // The note can be scrolled only once it is on the page.
    requestAnimationFrame(() => this.currentSpan && this.scrollTo(this.currentSpan));
  }

  /** Say under the note which mention the person is on. */
  describeCurrent() {
    const span = this.currentSpan;
    if (!span) {
      fill(this.caption, this.#stops.length > 0 && el("b", {}, "No mention in this document"));
    } else if (this.#marks.includes(span)) {
      fill(this.caption, el("b", {}, `Marked by a person, ${this.#marks.indexOf(span) + 1} of ${this.#marks.length}`));
    } else {
      const { mentions } = this.#chosen;
      const place = mentions ? `Mention ${number(this.#current + 1)} of ${number(mentions)}` : "No mention";
      fill(this.caption, el("b", {}, place), " ", describeSpan(span));
    }
  }

  #draw() {
    const shown = { part: this.part, codes: this.#codes, chosen: this.#chosen, marks: this.#marks };
    const { scrollTop } = this.element;
    this.#elements = showNote(this.element, this.text, { ...shown, choose: this.#choose });
    this.element.scrollTop = scrollTop;
    this.tabs.show(this.part, this.#chosen?.evidence ?? [], this.#marks);
    this.#outlineCurrent();
  }

  #outlineCurrent() {
    this.element.querySelector(".current")?.classList.remove("current");
    this.#elements.get(this.currentSpan)?.classList.add("current");
    this.describeCurrent();
  }

  #rangeOf({ start, end }) {
    return rangeOf(this.element, start - this.part.start, end - this.part.start);
  }

  /** Find the mention that holds the focus. It is an affirmed one where there is one, so it is shown first. */
  #positionOfFocus() {
    const focus = this.#chosen?.focus;
    const position = this.#stops.findIndex((span) => focus && startsIn(span, focus));
    return Math.max(position, 0);
  }

  #goTo(position) {
    const stops = this.#stops;
    this.#current = stops.length ? position % stops.length : 0;
    const span = stops[this.#current];
    const part = span && this.#documents.find((candidate) => startsIn(candidate, span));
    if (part && part !== this.part) {
      this.part = part;
      this.#draw();
    }
    this.#outlineCurrent();
    this.scrollToCurrent();
  }

  /** Show a document at its strongest mention, or else at its beginning. */
  #openTab(part) {
    const position = this.#stops.findIndex((span) => startsIn(part, span));
    if (position >= 0) this.#current = position;
    this.part = part;
    this.#draw();
    this.element.scrollTop = 0;
    this.scrollToCurrent();
  }
}
