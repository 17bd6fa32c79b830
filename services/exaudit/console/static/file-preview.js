// A file's first rows and the notes that they give, with the controls that change how it is read.

import { newestOnly, post } from "./api.js";
import { el, fill, quiet, table } from "./dom.js";
import { count } from "./format.js";
import { ReadingChoices } from "./reading-choices.js";

const START_BYTES = 4 * 2 ** 20;
/** Formats that are read from their beginning. A workbook or a Parquet file has its contents listed at its end. */
const STREAMED = /(\.(csv|tsv|tab|psv|rpt|txt|json|jsonl|ndjson|hl7)|\.gz)$/i;

export class FilePreview {
  #file;
  #path;
  #ownQuery;
  #choices = new ReadingChoices(() => this.refresh());
  #messages = el("div", { role: "status" }, quiet("Reading the first rows…"));
  #tables = el("div");
  #ask = newestOnly((content, query) => post(this.#path, content, query));
  element = el("div.preview", {}, this.#choices.columns, this.#choices.others, this.#messages, this.#tables);

  /** `path` is the route that will take the file, and `ownQuery` gives the parameters that only that route has. */
  constructor(file, path, ownQuery = () => ({})) {
    this.#file = file;
    this.#path = path;
    this.#ownQuery = ownQuery;
  }

  /** Send the whole file to its route, to be read as it is shown. */
  send() {
    return post(this.#path, this.#file, this.#query());
  }

  async refresh() {
    const isCut = this.#file.size > START_BYTES && STREAMED.test(this.#file.name);
    const content = isCut ? this.#file.slice(0, START_BYTES) : this.#file;
    this.element.ariaBusy = true;
    try {
      const preview = await this.#ask(content, [...this.#query(), ["preview", isCut ? "start" : "whole"]]);
      if (!preview) return;
      this.#show(preview);
    } catch (error) {
      fill(this.#messages, quiet("There is no preview."));
      fill(this.#tables);
      this.element.ariaBusy = false;
      throw error;
    }
    this.element.ariaBusy = false;
  }

  #query() {
    return [["name", this.#file.name], ...Object.entries(this.#ownQuery()), ...this.#choices.query()];
  }

  #show(preview) {
    const { titles, columns, notes, refusal, problems } = preview;
    this.#choices.show(preview);
    const unread = titles.filter((title) => !rolesOf(title, columns).length);
    fill(
      this.#messages,
      refusal && el("p.problem.refusal", {}, refusal),
      problems.map((problem) => el("p.problem", {}, problem)),
      notes.length > 0 && unread.length > 0 && quiet(`Not read as text, ids, codes or a date: ${unread.join(", ")}.`),
    );
    fill(
      this.#tables,
      titles.length > 0 && scrolling("First rows", rowsTable(preview)),
      notes.length > 0 && scrolling("First notes, as they are read", notesTable(notes)),
    );
  }
}

function rolesOf(title, columns) {
  return Object.keys(columns).filter((role) => columns[role].includes(title));
}

function scrolling(title, content) {
  return [el("h2", {}, title), el("div.scrolling", { tabIndex: 0, role: "region", "aria-label": title }, content)];
}

function rowsTable({ titles, rows, columns }) {
  function heading(title) {
    const tags = rolesOf(title, columns).map((role) => el("span.tag", {}, role));
    return el("th", { scope: "col" }, title, " ", tags);
  }
  const cell = (value) => el("td", {}, value);
  const body = rows.map((row) => el("tr", {}, row.map(cell)));
  return el("table", {}, el("thead", {}, el("tr", {}, titles.map(heading))), el("tbody", {}, body));
}

function notesTable(notes) {
  const rows = notes.map((note) => [
    note.note_id,
    note.patient_id,
    [note.encounter_id, note.documents > 1 && ` (${count(note.documents, "note")})`],
    note.service_date,
    note.labels.join(", "),
    note.beginning,
  ]);
  return table(["Note id", "Patient", "Encounter", "Date", "Codes", "Text"], rows);
}
