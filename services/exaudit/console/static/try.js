// Trying one note: a form to paste or open it, and then its codes.

import { get, may, newestOnly, post } from "./api.js";
import { billingOf, billOf } from "./bill.js";
import { button, el, fill, keyButton, quiet } from "./dom.js";
import { slider } from "./slider.js";
import { complain, during } from "./status.js";
import { noteForm } from "./try-form.js";
import { documentRanges, inWholeText, makeQueueOf, requestNote } from "./tried-note.js";
import { Workbench } from "./workbench.js";

/**
 * What the person is trying. It outlasts a visit to another page, and goes with the reload that ends a session. It is
 * never put in the browser's storage.
 */
let trial = newTrial();

function newTrial() {
  return {
    note: { text: "", patient_id: "", service_date: "" },
    billed: "",
    isBilledByFile: false,
    preview: null,
    warnings: [],
    offset: 0,
    showsCodes: false,
  };
}

export async function tryPage() {
  const model = await get("api/model");
  const page = el("div.whole");

  function show(content) {
    fill(page, content);
    page.querySelector("[autofocus]").focus();
  }

  function showForm() {
    Object.assign(trial, { showsCodes: false, offset: 0 });
    const heading = el("h1", {}, "Try a note");
    const privacy = quiet("The note is not stored. This tab keeps it until you sign out, reload or close it.");
    show(el("div.page", {}, heading, noteForm(trial, model, showCodes), privacy));
  }

  async function showCodes() {
    const tried = trial;
    show(await workbenchFor(tried, model, showForm));
    tried.showsCodes = true;
  }

  function showFormInstead(error) {
    showForm();
    complain(error.message);
  }

  if (trial.showsCodes) await showCodes().catch(showFormInstead);
  else showForm();
  return page;
}

async function workbenchFor(tried, model, showForm) {
  const { note } = tried;
  const path = model.has_exemplars ? "v1/audit" : "v1/score";
  const request = { note: requestNote(note), bill: billOf(tried.billed), offset_unit: "OFFSET_UNIT_UTF16" };
  const fetchResult = newestOnly((offset) => post(path, { ...request, logit_offset: offset }));
  let addedBySlider = [];

  function startAnother() {
    trial = newTrial();
    showForm();
  }

  const workbench = new Workbench(note.text, {
    bar: [
      el("h1", {}, note.note_id || "Pasted note"),
      may("review") && queueButton(note, () => addedBySlider),
      keyButton("e", "Edit", showForm),
      keyButton("n", "Another note", startAnother),
    ],
    above: slider(model, showResultAt, () => tried.offset),
    remark: billingOf,
    documents: documentRanges(note),
    serviceDate: note.service_date,
  });

  async function showResultAt(offset) {
    const result = await fetchResult(offset);
    if (!result) return;
    tried.offset = offset;
    // A code's logit includes the offset.
    addedBySlider = result.labels.filter((code) => code.predicted && code.logit <= offset).map((code) => code.label);
    complain("");
    workbench.show(inWholeText(result.labels, note), { ...result, warnings: [...tried.warnings, ...result.warnings] });
  }

  await showResultAt(tried.offset);
  return workbench.element;
}

/** Make the button that opens the note for coding. It makes one queue, however often it is pressed. */
function queueButton(note, labelsNow) {
  let making;

  async function open() {
    making ??= makeQueueOf(note, labelsNow()).catch((error) => {
      making = undefined;
      throw error;
    });
    const { rows } = await get(`api/queues/${await during("Loading…", making)}`);
    location.hash = `#/entry/${rows[0].entry}`;
  }

  return button("Code it in a queue", open);
}
