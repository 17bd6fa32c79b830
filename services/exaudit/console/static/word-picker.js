// Picking words of the note by keyboard alone, which a browser does not offer in text that cannot be edited.

import { el, fill } from "./dom.js";

const WORD = /[\p{L}\p{M}\p{N}]+/gu;
const HELP = "Arrows move, Shift extends, typing finds a word, Enter marks, Esc cancels.";
const TYPING_PAUSE_MILLISECONDS = 1000;
const LONGEST_ECHO = 40;

export class WordPicker {
  #view;
  #onPick;
  #words = [];
  /** The picked words run from the anchor to the cursor. Both are positions in `#words`. */
  #anchor = 0;
  #cursor = 0;
  #typed = "";
  #typedAt = 0;
  #focusBefore;
  isActive = false;

  /** `view` is a NoteView, and `onPick` is given the `{ start, end }` that the person confirms. */
  constructor(view, onPick) {
    this.#view = view;
    this.#onPick = onPick;
    view.element.addEventListener("keydown", (event) => this.isActive && this.#onKeyDown(event));
    view.element.addEventListener("blur", () => this.stop());
    view.element.addEventListener("pointerdown", () => this.stop());
  }

  /** Begin at the mention that the person is on, or else at the first word in sight. */
  start() {
    const { text, part, currentSpan, element } = this.#view;
    const found = [...text.slice(part.start, part.end).matchAll(WORD)];
    this.#words = found.map(({ 0: word, index }) => ({
      start: part.start + index,
      end: part.start + index + word.length,
      folded: fold(word),
    }));
    if (!this.#words.length) return;
    const { top } = element.getBoundingClientRect();
    const isFirst = (word) => (currentSpan ? word.end > currentSpan.start : this.#view.boxOf(word).top >= top);
    this.#focusBefore = document.activeElement;
    this.#typed = "";
    element.focus({ preventScroll: true });
    element.classList.add("picking");
    this.isActive = true;
    this.#moveTo(this.#words.findIndex(isFirst));
  }

  stop() {
    if (!this.isActive) return;
    this.isActive = false;
    this.#view.element.classList.remove("picking");
    getSelection().removeAllRanges();
    this.#view.describeCurrent();
  }

  /** Select the picked words, and say what they are. */
  show() {
    const span = this.#span;
    this.#view.select(span);
    this.#view.scrollTo(this.#words[this.#cursor], { onlyIfHidden: true });
    const picked = this.#view.text.slice(span.start, span.end);
    const echo = picked.length > LONGEST_ECHO ? `…${picked.slice(-LONGEST_ECHO)}` : picked;
    fill(this.#view.caption, el("b", {}, `“${echo}”`), " ", HELP);
  }

  get #span() {
    const first = this.#words[Math.min(this.#anchor, this.#cursor)];
    const last = this.#words[Math.max(this.#anchor, this.#cursor)];
    return { start: first.start, end: last.end };
  }

  #onKeyDown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || /^(Tab|Shift|F\d+)$/.test(event.key)) return;
    // No letter may reach the page's shortcuts, which decide codes.
    event.preventDefault();
    event.stopPropagation();
    const moves = {
      ArrowRight: () => this.#cursor + 1,
      ArrowLeft: () => this.#cursor - 1,
      ArrowDown: () => this.#onNextLine(1),
      ArrowUp: () => this.#onNextLine(-1),
      Home: () => 0,
      End: () => this.#words.length - 1,
    };
    if (event.key in moves) {
      this.#typed = "";
      this.#moveTo(moves[event.key](), event.shiftKey);
    } else if (event.key === "Enter" || event.key === "Escape") {
      this.#finish(event.key === "Enter");
    } else if (event.key.length === 1 && !event.repeat) {
      this.#find(event.key, event.timeStamp);
    }
  }

  #finish(isConfirmed) {
    const span = this.#span;
    this.stop();
    this.#focusBefore?.focus({ preventScroll: true });
    if (isConfirmed) this.#onPick(span);
  }

  #moveTo(position, extending = false) {
    this.#cursor = Math.max(0, Math.min(position, this.#words.length - 1));
    if (!extending) this.#anchor = this.#cursor;
    this.show();
  }

  /** Return the position of the word below the cursor, or above it if `direction` is -1. */
  #onNextLine(direction) {
    const from = this.#view.boxOf(this.#words[this.#cursor]);
    const isOnLineOf = (box, other) => Math.abs(box.top - other.top) < from.height / 2;
    let best = null;
    for (let position = this.#cursor + direction; this.#words[position]; position += direction) {
      const box = this.#view.boxOf(this.#words[position]);
      if (isOnLineOf(box, from)) continue;
      if (best && !isOnLineOf(box, best.box)) break;
      const distance = Math.abs(box.left - from.left);
      if (!best || distance < best.distance) best = { position, box, distance };
    }
    return best ? best.position : this.#cursor;
  }

  /** Go to the next word that begins with the letters typed since the last pause. */
  #find(letter, time) {
    const isNewWord = !this.#typed || time - this.#typedAt > TYPING_PAUSE_MILLISECONDS;
    this.#typed = (isNewWord ? "" : this.#typed) + fold(letter);
    this.#typedAt = time;
    const from = isNewWord ? this.#cursor + 1 : this.#cursor;
    const matches = (word) => word.folded.startsWith(this.#typed);
    const later = this.#words.findIndex((word, position) => position >= from && matches(word));
    const position = later >= 0 ? later : this.#words.findIndex(matches);
    if (position >= 0) this.#moveTo(position);
  }
}

function fold(word) {
  return word.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
}
