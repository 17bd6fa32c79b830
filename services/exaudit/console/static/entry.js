// Reading an entry of a queue, as the server sends it: its codes, and how far their review has come.

import { el } from "./dom.js";
import { count, when } from "./format.js";

export const ROUNDS = { first: "First coding", second: "Second coding", settling: "Settling" };
const UNDONE = { accept: "accepting", reject: "rejecting", add: "adding", hold: "holding", finish: "finishing" };
const CODE_STATES = {
  accept: "✓ Accepted",
  reject: "✕ Rejected",
  add: "+ Added",
  undecided: "? To decide",
  kept: "= Kept",
};

/** List the codes, with those that need a decision first. A code that the model does not know has only a label. */
export function codesOf({ result, assigned, to_decide, standing }) {
  const audited = new Map(result.labels.map((code) => [code.label, code]));
  const labels = new Set([...to_decide, ...assigned, ...Object.keys(standing.decided)]);
  return [...labels].map((label) => audited.get(label) ?? { label });
}

export function isUndecided(entry, label) {
  return entry.to_decide.includes(label) && !(label in entry.standing.decided);
}

/** Say how much is left to decide, or who finished or held the note. */
export function progressOf(entry) {
  const { state, last } = entry.standing;
  if (state === "open") {
    const undecided = entry.to_decide.filter((label) => isUndecided(entry, label));
    return undecided.length ? `${count(undecided.length, "code")} to decide` : "Ready to finish";
  }
  const verb = state === "held" ? "Held" : "Finished";
  const reason = last.reason ? `: ${last.reason}` : "";
  return `${verb} by ${last.who}, ${when(last.time)}${reason}`;
}

/** Say what an undo would withdraw, as in "accepting I10". Another person's decision comes with their name. */
export function describeUndo({ action, label, who, evidence_start }, person) {
  const deed = evidence_start === null ? `${UNDONE[action]} ${label || "this note"}` : `marking evidence for ${label}`;
  return who === person ? deed : `${deed}, by ${who}`;
}

/** Return the spans that people have marked for a code. The server counts code points, and a page UTF-16 units. */
export function marksOf({ text, standing }, label) {
  const inUnits = (offset) => [...text].slice(0, offset).join("").length;
  const spans = standing.evidence.filter((span) => span.label === label);
  return spans.map(({ start, end }) => ({ start: inUnits(start), end: inUnits(end) }));
}

export function evidenceFields(text, { start, end }) {
  const inCodePoints = (offset) => [...text.slice(0, offset)].length;
  return { evidence_start: inCodePoints(start), evidence_end: inCodePoints(end) };
}

/** Say what has been decided about a code, and how the model and the note's own codes differ on it. */
export function remarkOn(entry, label) {
  const state = stateOf(entry, label);
  const decision = state && el(`b.${state}`, {}, CODE_STATES[state]);
  return el("span.remark", {}, decision, " ", el("span.quiet", {}, difference(entry, label)));
}

function stateOf(entry, label) {
  if (label in entry.standing.decided) return entry.standing.decided[label];
  if (entry.to_decide.includes(label)) return "undecided";
  return entry.assigned.includes(label) ? "kept" : null;
}

function difference({ assigned, to_decide, of_suspects, round, coded_by }, label) {
  if (Object.hasOwn(coded_by, label)) return `coded only by ${coded_by[label]}`;
  if (round === "settling") return assigned.includes(label) ? "coded by both" : "";
  const cameWithCodes = assigned.length > 0 || of_suspects;
  if (!cameWithCodes) return "";
  const isAssigned = assigned.includes(label);
  if (!to_decide.includes(label)) return isAssigned ? "assigned" : "";
  return isAssigned ? "assigned, but the model disagrees" : "suggested, but not assigned";
}
