// What a person must know about a queued note before they decide: which round it is, and whether they may change it.

import { el } from "./dom.js";

const ABOUT_THE_ROUND = {
  second: "Second coding. You will see how the first coder coded this note once you have finished.",
  settling: "Settling. Two coders differ on this note: accept or reject each code that only one of them gave.",
};
const CHANGED_SINCE_SENT =
  "Changed since it was sent to the index, which keeps the earlier codes until the note is finished and sent again.";

/** Say why the note cannot be changed now. Return "" if it can. */
export function whyLocked({ standing }, reservation) {
  if (reservation.refusal) return reservation.refusal;
  if (standing.state !== "open") return `This note is ${standing.state}. Reopen it to change it.`;
  return reservation.person ? "" : "You are only reading this note. Take it to change it.";
}

export function noticesOn(entry, reservation) {
  const locked = whyLocked(entry, reservation);
  const round = entry.standing.state === "open" && ABOUT_THE_ROUND[entry.round];
  const others = entry.standing.authors.filter((author) => author !== reservation.person);
  return [
    !locked && others.length > 0 && el("p.notice", {}, `Begun by ${others.join(" and ")}, whose decisions stand.`),
    locked && el(reservation.refusal ? "p.problem" : "p.notice", {}, locked),
    round && el("p.notice", {}, round),
    entry.standing.is_changed_since_sent && el("p.problem", {}, CHANGED_SINCE_SENT),
  ];
}
