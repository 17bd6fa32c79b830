// A tried note on its way to the server. One that was opened from an encounter's file has several documents.

import { post } from "./api.js";

const DOCUMENT_BREAK = "\n\n";

function hasSeveralDocuments(note) {
  return note.documents?.length > 1;
}

/** Return the note as a request has it. Documents are named by position, since a file's own ids may repeat. */
export function requestNote(note) {
  const { text, documents, ...details } = note;
  if (!hasSeveralDocuments(note)) return { ...details, text };
  const numbered = documents.map((part, position) => ({ document_id: `${position}`, text: part.text }));
  return { ...details, documents: numbered };
}

/** Say where each document lies in the note's whole text. Return undefined if it has only one. */
export function documentRanges(note) {
  if (!hasSeveralDocuments(note)) return undefined;
  let start = 0;
  return note.documents.map(({ document_id, text }) => {
    const range = { id: document_id, start, end: start + text.length };
    start = range.end + DOCUMENT_BREAK.length;
    return range;
  });
}

/** Move the codes' spans, which a reply counts from the start of their own documents, to the whole text. */
export function inWholeText(codes, note) {
  const ranges = documentRanges(note);
  if (!ranges) return codes;
  function moved(span) {
    const { start } = ranges[Number(span.document_id)];
    const shifted = (range) => ({ ...range, start: range.start + start, end: range.end + start });
    return { ...shifted(span), cue: span.cue && shifted(span.cue) };
  }
  return codes.map((code) => ({ ...code, focus: code.focus && moved(code.focus), evidence: code.evidence.map(moved) }));
}

/** Make a queue of this one note, which comes with these labels, and return its id. */
export async function makeQueueOf(note, labels) {
  const { patient_id, encounter_id, service_date } = note;
  const timeToTheSecond = new Date().toISOString().slice(0, 19);
  const name = note.note_id || `pasted ${timeToTheSecond}`;
  const by_encounter = hasSeveralDocuments(note);
  const documents = by_encounter ? note.documents : [{ document_id: name, text: note.text }];
  const lines = documents.map(({ document_id: id, text }) =>
    JSON.stringify({ id, patient_id, encounter_id, service_date, text, labels }),
  );
  const file = new Blob([lines.join("\n")]);
  const { queue } = await post("api/queues", file, { name: `${name.slice(0, 100)}.jsonl`, by_encounter });
  return queue;
}
