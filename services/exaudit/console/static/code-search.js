// Finding a code to add, by typing the code or some words. What Enter chooses never depends on the speed of typing.

import { post } from "./api.js";
import { isSameCode } from "./bill.js";
import { ask } from "./dialogs.js";
import { el, fill, form } from "./dom.js";
import { count } from "./format.js";
import { dropKeys, holdKeys, releaseKeys } from "./type-ahead.js";

const ARROW_STEPS = { ArrowDown: 1, ArrowUp: -1 };
const TYPING_PAUSE_MILLISECONDS = 120;

/** Resolve to the label that the person chose, or to null. The book's codes are those of `serviceDate`, if given. */
export async function askForCode(serviceDate = "") {
  const label = await ask("Add a code", (choose) => new CodeSearch(serviceDate, choose).element);
  if (label) releaseKeys();
  else dropKeys();
  return label;
}

class CodeSearch {
  #input = el("input", { maxLength: 200, role: "combobox", "aria-controls": "matches", autocomplete: "off" });
  #list = el("ul.matches", { id: "matches", role: "listbox", "aria-label": "Matching codes" });
  #status = el("p.quiet", { "aria-live": "polite" });
  #serviceDate;
  #choose;
  /** The promise of the matches for what is typed now. It is null until the search has begun. */
  #search = null;
  #timer;
  #matches = [];
  /** How far the arrows have moved from the first match. They count even before the matches have come. */
  #steps = 0;

  constructor(serviceDate, choose) {
    this.#serviceDate = serviceDate;
    this.#choose = choose;
    this.#input.oninput = () => this.#onInput();
    this.#input.onkeydown = (event) => this.#onKeyDown(event);
    const field = el("label.block", {}, "Code or description", this.#input);
    this.element = form(() => this.#submit(), field, this.#list, this.#status);
    this.#showMatches();
  }

  get #selected() {
    return this.#matches.at(this.#steps % this.#matches.length);
  }

  #onInput() {
    this.#search = null;
    this.#steps = 0;
    this.#list.ariaBusy = true;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#find(), TYPING_PAUSE_MILLISECONDS);
  }

  #onKeyDown(event) {
    if (!(event.key in ARROW_STEPS)) return;
    event.preventDefault();
    this.#steps += ARROW_STEPS[event.key];
    this.#showMatches();
  }

  /** Search for what is typed, and show the matches unless more has been typed meanwhile. */
  async #find() {
    clearTimeout(this.#timer);
    this.#search ??= matchesFor(this.#input.value.trim(), this.#serviceDate);
    const search = this.#search;
    fill(this.#status, "Searching…");
    const { matches, message, hasFailed } = await search;
    if (search !== this.#search) return false;
    if (hasFailed) this.#search = null;
    this.#matches = matches;
    this.#list.ariaBusy = false;
    fill(this.#status, message);
    this.#showMatches();
    return true;
  }

  /** Enter may come before the matches do. The keys that follow it are meant for the page, so they wait too. */
  async #submit() {
    holdKeys();
    const isCurrent = await this.#find();
    if (!this.element.isConnected) return;
    if (isCurrent && this.#selected) this.#choose(this.#selected.label);
    else dropKeys();
  }

  #showMatches() {
    const position = this.#matches.indexOf(this.#selected);
    fill(this.#list, this.#matches.map((match, number) => this.#row(match, number)));
    this.#list.hidden = position < 0;
    this.#list.children[position]?.scrollIntoView({ block: "nearest" });
    this.#input.ariaExpanded = position >= 0;
    this.#input.setAttribute("aria-activedescendant", position < 0 ? "" : `match-${position}`);
  }

  #row(match, position) {
    const properties = {
      id: `match-${position}`,
      role: "option",
      "aria-selected": match === this.#selected,
      onclick: () => this.#choose(match.label),
    };
    const entry = match.entry && el("span.quiet", {}, match.entry);
    return el("li", properties, el("b", {}, match.label), " ", el("span", {}, match.description), " ", entry);
  }
}

/** Resolve to the matches and a message about them. A code can be added as typed even if the search fails. */
async function matchesFor(typed, serviceDate) {
  if (!typed) return { matches: [], message: "" };
  try {
    const found = await post("api/labels", { words: typed, service_date: serviceDate ?? "" });
    const matches = withTypedCode(found.matches, typed);
    const searched = `Searched ${found.book_release || `the model's ${count(found.model_labels, "code")}`}.`;
    return { matches, message: matches.length ? searched : `No code matches. ${searched}` };
  } catch (error) {
    return { matches: withTypedCode([], typed), message: `The search failed. ${error.message}`, hasFailed: true };
  }
}

/** Put first the code that was typed, known or not, so that Enter never adds a longer one in its place. */
function withTypedCode(found, typed) {
  const exact =
    found.find((match) => match.label.toLowerCase() === typed.toLowerCase()) ??
    found.find((match) => isSameCode(match.label, typed) || isSameCode(match.code, typed));
  if (exact) return [exact, ...found.filter((match) => match !== exact)];
  if (!/^[\w.:-]+$/.test(typed) || !/\d/.test(typed)) return found;
  // A prefix such as "icd10:" must keep its case.
  const asTyped = { label: typed.includes(":") ? typed : typed.toUpperCase(), description: "as typed" };
  const isAWord = /^[a-z]{3}[^:]*$/i.test(typed); // such as "covid-19"
  return isAWord ? [...found, asTyped] : [asTyped, ...found];
}
