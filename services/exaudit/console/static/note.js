// A note with its evidence marked. Offsets are in UTF-16 units, as JavaScript's strings are.

import { describeAssertions, withAssertions } from "./assertions.js";
import { el, fill } from "./dom.js";

const CUE = 1;
const MARKED = 2;

const DOUBLE_CLICK_MILLISECONDS = 350;

/**
 * Fill `place` with the `part` of the note that is in view. The chosen code's mentions are marked, with their cues
 * and the `marks` that people made, and those of the other suggested codes are underlined.
 * Return the element of each of the chosen code's spans, by its span.
 */
export function showNote(place, written, { part, codes, chosen, marks, choose }) {
  // A browser does not end a line at a lone carriage return. The line feed in its place moves no offset.
  const text = written.replace(/\r(?!\n)/g, "\n");
  const chosenSpans = spansOf(chosen);
  const quote = quoter(text, chosenSpans, marks);
  const own = chosenSpans.map((span) => ({ span, element: chosenElement(span, chosen) }));
  const others = codes
    .filter((code) => code.predicted && code !== chosen)
    .flatMap((code) => spansOf(code).map((span) => ({ span, element: otherElement(code, choose) })));

  const inView = [...own, ...others].filter(({ span }) => startsIn(part, span));
  const pieces = withoutOverlaps(inView, text.length);
  pieces.sort((first, second) => first.span.start - second.span.start);
  const nodes = [];
  let done = part.start;
  for (const { span, element } of pieces) {
    const end = Math.min(span.end, part.end);
    fill(element, quote(span.start, end));
    nodes.push(quote(done, span.start), withAssertions(element, span));
    done = end;
  }
  fill(place, nodes, quote(done, part.end));
  return new Map(own.map(({ span, element }) => [span, element]));
}

export const startsIn = (part, span) => part.start <= span.start && span.start < part.end;

export function describeSpan(span) {
  return describeAssertions(span.assertions, span.cue?.text, span.section);
}

/** Return a code's mentions, strongest first, or else its focus. A code that the model does not know has neither. */
export function spansOf(code) {
  if (!code?.focus) return [];
  return code.evidence.length ? code.evidence : [code.focus];
}

/** Only a mention is a `mark`, so a code has as many marks as `mentions`. A focus with no evidence is not one. */
function chosenElement(span, code) {
  const selector = code.evidence.length ? `mark.${strength(span, code)}` : "span.lone-focus";
  return el(selector, { title: describeSpan(span) });
}

function otherElement(code, choose) {
  // A click may end a drag or begin a double-click, and either of those is meant to select words.
  const chooseUnlessSelected = () => getSelection().isCollapsed && choose(code.label);
  const onclick = () => setTimeout(chooseUnlessSelected, DOUBLE_CLICK_MILLISECONDS);
  return el("span.other", { title: code.label, onclick });
}

function strength(span, code) {
  const share = span.score / code.evidence[0].score;
  if (share > 0.8) return "strong";
  return share > 0.5 ? "medium" : "weak";
}

/** Drop each piece that overlaps an earlier one. */
function withoutOverlaps(pieces, textLength) {
  const isTaken = new Uint8Array(textLength);
  const kept = [];
  for (const piece of pieces) {
    const { start, end } = piece.span;
    if (isTaken.subarray(start, end).includes(1)) continue;
    isTaken.fill(1, start, end);
    kept.push(piece);
  }
  return kept;
}

/**
 * Return a function that gives the nodes for a range of the text, with the spans' cues and people's marks shown.
 * Either may overlap the other, and lie inside a span or across its edge.
 */
function quoter(text, spans, marks) {
  const flags = new Uint8Array(text.length);
  function flag({ start, end }, bit) {
    for (let offset = start; offset < Math.min(end, text.length); offset++) flags[offset] |= bit;
  }
  for (const { cue } of spans) {
    if (cue) flag(cue, CUE);
  }
  for (const mark of marks) flag(mark, MARKED);

  return (start, end) => {
    const nodes = [];
    let runStart = start;
    for (let offset = start + 1; offset <= end; offset++) {
      if (offset < end && flags[offset] === flags[runStart]) continue;
      nodes.push(runNode(text.slice(runStart, offset), flags[runStart]));
      runStart = offset;
    }
    return nodes;
  };
}

function runNode(run, flags) {
  const node = flags & CUE ? el("span.cue", {}, run) : run;
  return flags & MARKED ? el("span.marked", { title: "Marked by a person" }, node) : node;
}
