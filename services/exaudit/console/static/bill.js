// A bill in the console: the codes that were typed, the edits on them, and how each code stands to the bill.

import { el } from "./dom.js";

const BILLING = {
  BILLING_SUPPORTED: ["accept", "Billed and supported"],
  BILLING_UNSUPPORTED: ["reject", "Billed without support"],
  BILLING_MISSING: ["review", "Missing from the bill"],
};

/** Split typed codes into a request's bill. Return undefined if there are none, so that the request has no bill. */
export function billOf(typed) {
  const labels = typed.split(/[\s,;|]+/).filter(Boolean);
  return labels.length ? { labels } : undefined;
}

/** Say whether two codes differ only in their case and their dots. */
export function isSameCode(first, second) {
  const key = (code) => code.toUpperCase().replaceAll(".", "");
  return key(first) === key(second);
}

export function billingOf(code) {
  if (!(code.billing in BILLING)) return null;
  const [style, words] = BILLING[code.billing];
  return el(`span.remark.${style}`, {}, words);
}

/** List what is wrong with the bill. Return null if nothing is, or if there was no bill. */
export function editsOf({ edits = [], unknown_billed_labels: unknown = [] }) {
  if (!edits.length && !unknown.length) return null;
  return el(
    "section.edits",
    { tabIndex: 0, "aria-label": "Edits on the bill" },
    edits.map(editLine),
    unknown.length > 0 && el("p.problem", {}, `Billed, but unknown to the model: ${unknown.join(", ")}`),
  );
}

export function editLine({ rule, message, source }) {
  return el("p.problem", {}, el("b", {}, rule), " ", message, " ", el("span.quiet", {}, `Source: ${source}`));
}
