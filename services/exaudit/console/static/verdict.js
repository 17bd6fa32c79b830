// What the model makes of a code: its verdict, and the reasons for it.

import { el } from "./dom.js";
import { percent, words } from "./format.js";

// These are not the words for a person's decisions, so that the two are never confused.
const VERDICTS = { VERDICT_ACCEPT: "● Likely", VERDICT_REVIEW: "◐ Check", VERDICT_REJECT: "○ Unlikely" };
const OBJECTIONS = {
  ONLY_DENIED: "Only denied",
  ONLY_OTHER_PERSON: "Only another person's",
  ONLY_HYPOTHETICAL: "Only hypothetical",
  ONLY_RESOLVED: "Only past and resolved",
  ONLY_UNCERTAIN: "Only uncertain",
  INVALID_CODE: "Not in the code book",
  NOT_BILLABLE: "Not billable",
  NOT_IN_EFFECT: "Not in effect on the date",
};
const HIGHEST_CHANCE_SHOWN = 0.99;

export const isAudited = (code) => code.verdict in VERDICTS;

export function verdictOf(code) {
  if (!code.focus) return el("span.verdict", {}, "Not a code of the model");
  const chance = percent(Math.min(code.confidence ?? code.probability, HIGHEST_CHANCE_SHOWN));
  if (!isAudited(code)) return el("span.verdict", {}, chance);
  // An objection overrules the confidence, and "Unlikely 86%" would only puzzle.
  const confidence = "confidence" in code && !objectionTo(code) && ` ${chance}`;
  return el(`span.verdict.${words(code.verdict)}`, {}, VERDICTS[code.verdict], confidence);
}

/** Say in a few words why the note or the book is against the code. Return null if there is no such reason. */
export function objectionTo(code) {
  const reason = code.reason_codes?.find((name) => name in OBJECTIONS);
  return reason ? el("span.objection", {}, OBJECTIONS[reason]) : null;
}

export function reasonsFor(code) {
  if (!code.focus) return ["The model cannot judge this code, so it has no mentions and no precedents."];
  const reasons = [...code.reasons];
  if (!isAudited(code)) {
    reasons.unshift(code.predicted ? "Predicted" : "Not predicted");
    reasons.push("this kind of model shows no precedents");
  }
  if (!code.evidence.length && !code.reason_codes.includes("NO_EVIDENCE")) {
    reasons.push("no word carries it alone");
  }
  return reasons;
}
