// A note's history, with names.

import { get } from "./api.js";
import { ask } from "./dialogs.js";
import { el, quiet, table } from "./dom.js";
import { ROUNDS } from "./entry.js";
import { when } from "./format.js";

const DEEDS = {
  accept: ({ label }) => `Accepted ${label}`,
  reject: ({ label }) => `Rejected ${label}`,
  add: ({ label }) => `Added ${label}`,
  hold: ({ reason }) => (reason ? `Held it: ${reason}` : "Held it"),
  finish: () => "Finished it",
  undo: () => "Undid the last decision",
  assign: ({ person }) => `Assigned it to ${person}`,
  take_back: ({ person }) => `Took it back from ${person}`,
};

export async function showHistory(entryId) {
  const events = await get(`api/entries/${entryId}/history`);
  const content = events.length ? tableOf(events) : quiet("Nobody has worked on this note yet.");
  const region = el("div.history", { tabIndex: 0, role: "region", "aria-label": "Events" }, content);
  await ask("History", () => region, "Close");
}

function tableOf(events) {
  const hasRounds = events.some((event) => event.round !== "first");
  const rows = events.map((event) => [when(event.time), event.who, deedOf(event), ROUNDS[event.round]]);
  const columns = hasRounds ? 4 : 3;
  const headings = ["When", "Who", "What", "Round"].slice(0, columns);
  return table(headings, rows.map((row) => row.slice(0, columns)));
}

function deedOf(event) {
  const evidence = event.evidence && `, marking “${event.evidence}”`;
  const deed = DEEDS[event.action](event) + evidence;
  return event.is_undone ? [el("s", {}, deed), " (undone)"] : deed;
}
