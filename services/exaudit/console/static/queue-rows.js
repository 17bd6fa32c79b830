// A page of a queue's notes as a table. A lead can tick notes in it.

import { el, link, table } from "./dom.js";
import { ROUNDS } from "./entry.js";

const NOT_YET_READ = "…";
const nameOf = (row) => row.note_id || `Note ${row.entry}`;

/** `ticked` is the set of the ticked entries, or null if none can be. `onTicked` is called when it has changed. */
export function rowsTable(rows, state, ticked, onTicked) {
  const columns = [
    ticked && ["Choose", (row) => tickBox(row, ticked, onTicked)],
    ["Note", (row) => link(nameOf(row), `#/entry/${row.entry}`, { id: `note-${row.entry}` })],
    rows.some((row) => row.patient_id) && ["Patient", (row) => row.patient_id],
    state === "open" && ["#Doubt", (row) => row.doubt?.toFixed(2) ?? NOT_YET_READ],
    state === "open" && ["#To decide", (row) => row.to_decide ?? NOT_YET_READ],
    ["Who", (row) => whose(row, state)],
    state === "held" && ["Reason", (row) => row.reason],
    ["Begins", (row) => el("span.beginning", {}, tagsOf(row), row.beginning)],
  ].filter(Boolean);
  const headings = columns.map(([heading]) => heading);
  const cellsOf = (row) => columns.map(([, cell]) => cell(row));
  return el("div.rows", {}, table(headings, rows.map(cellsOf)));
}

function tickBox(row, ticked, onTicked) {
  const properties = { id: `tick-${row.entry}`, checked: ticked.has(row.entry), "aria-label": `Choose ${nameOf(row)}` };
  const box = el("input", { type: "checkbox", ...properties });
  box.onchange = () => {
    if (box.checked) ticked.add(row.entry);
    else ticked.delete(row.entry);
    onTicked();
  };
  return box;
}

function whose({ reserved_by, assignee, decided_by }, state) {
  const verb = { open: "Begun", held: "Held", finished: "Finished" }[state];
  const facts = [
    reserved_by && `${reserved_by} has it open`,
    assignee && `Assigned to ${assignee}`,
    decided_by && decided_by !== reserved_by && `${verb} by ${decided_by}`,
  ];
  return facts.filter(Boolean).join("; ");
}

function tagsOf({ round, is_changed_since_sent }) {
  const tags = [round !== "first" && ROUNDS[round], is_changed_since_sent && "Changed since it was sent"];
  return tags.filter(Boolean).map((tag) => el("b.tag", {}, tag));
}
