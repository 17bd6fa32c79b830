// How an assertion looks. Each has a word and a line of its own, so that none is told from another by colour alone.

import { el } from "./dom.js";

const ASSERTIONS = {
  ASSERTION_DENIED: { word: "denied", style: "denied" },
  ASSERTION_UNCERTAIN: { word: "uncertain", style: "uncertain" },
  ASSERTION_HYPOTHETICAL: { word: "hypothetical", style: "hypothetical" },
  ASSERTION_HISTORICAL: { word: "historical", style: "historical" },
  ASSERTION_OTHER_PERSON: { word: "another person's", style: "other-person" },
};

/** Style an element by the most telling assertion of its span or snippet, and tag it with the words for them all. */
export function withAssertions(element, { assertions }) {
  if (!assertions.length) return element;
  element.classList.add(ASSERTIONS[assertions[0]].style);
  // The style sheet writes the tag, so that it never becomes part of the note's text or of what is copied from it.
  element.dataset.assertions = wordsFor(assertions);
  return element;
}

/** Say what is asserted, by which words and where, as in `denied: “no sign of”; section: hospital course`. */
export function describeAssertions(assertions, cue, section) {
  const parts = [];
  if (assertions.length) parts.push(`${wordsFor(assertions)}: “${cue}”`);
  if (section) parts.push(`section: ${section.replaceAll("_", " ")}`);
  return parts.join("; ");
}

/** List a sample of each mark. If the note's assertions were not read, a plain mark does not mean affirmed. */
export function legend({ hasAssertions, hasMarks }) {
  const strengths = [
    el("span.sample.strong", {}, hasAssertions ? "affirmed" : "strong evidence"),
    el("span.sample.medium", {}, "weaker"),
    el("span.sample.weak", {}, "weakest"),
  ];
  const assertions = Object.values(ASSERTIONS).map(({ word, style }) => el(`span.sample.${style}`, {}, word));
  return [
    strengths,
    hasAssertions ? [assertions, el("span.cue", {}, "cue")] : el("span.quiet", {}, "(denials were not read)"),
    el("span.other", { title: "Another suggested code's evidence" }, "another code's"),
    el("span.lone-focus", { title: "The strongest word of a code that has no mention" }, "best guess"),
    hasMarks && el("span.marked", {}, "marked by a person"),
  ];
}

function wordsFor(assertions) {
  return assertions.map((assertion) => ASSERTIONS[assertion].word).join(", ");
}
