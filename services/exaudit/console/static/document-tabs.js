// An encounter's documents, as tabs. Each says how many mentions of the chosen code it has.

import { button, el, fill, keyButton } from "./dom.js";
import { count } from "./format.js";
import { startsIn } from "./note.js";

export class DocumentTabs {
  #documents;
  #open;
  #tabs;
  #position = 0;

  /** `open` is given the document that the person asks for. A note of one document shows no tabs. */
  constructor(documents, open) {
    this.#documents = documents;
    this.#open = open;
    this.#tabs = documents.map((part) => button("", () => open(part), { role: "tab", "aria-controls": "note" }));
    const onkeydown = (event) => this.#onKeyDown(event);
    const list = el("div", { role: "tablist", "aria-label": "Documents", onkeydown }, this.#tabs);
    const next = keyButton("d", "Next document", () => this.#openAt(this.#position + 1));
    this.element = documents.length > 1 ? el("div.documents", {}, list, next) : null;
  }

  show(current, mentions, marks) {
    const hasMoved = current !== this.#documents[this.#position];
    this.#position = this.#documents.indexOf(current);
    for (const [position, part] of this.#documents.entries()) {
      const tab = this.#tabs[position];
      const name = part.id || `Document ${position + 1}`;
      fill(tab, el("span.name", { title: name }, name), " ", tally(part, mentions, marks));
      tab.ariaSelected = part === current;
      tab.tabIndex = part === current ? 0 : -1;
    }
    if (hasMoved) this.#tabs[this.#position].scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  #openAt(position) {
    this.#open(this.#documents.at(position % this.#documents.length));
  }

  #onKeyDown(event) {
    const targets = { ArrowRight: this.#position + 1, ArrowLeft: this.#position - 1, Home: 0, End: -1 };
    if (!(event.key in targets)) return;
    event.preventDefault();
    this.#openAt(targets[event.key]);
    this.#tabs[this.#position].focus();
  }
}

function tally(part, mentions, marks) {
  const countIn = (spans) => spans.filter((span) => startsIn(part, span)).length;
  const mentioned = countIn(mentions);
  const marked = countIn(marks);
  const selector = mentioned || marked ? "span.tally.some" : "span.tally";
  return el(selector, {}, count(mentioned, "mention"), marked > 0 && `, ${marked} marked`);
}
