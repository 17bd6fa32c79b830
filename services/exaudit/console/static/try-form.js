// The form in which a note is pasted or opened.

import { button, el, field, fill, form, keyHint } from "./dom.js";
import { FilePreview } from "./file-preview.js";
import { during } from "./status.js";

const MAX_ID_CHARACTERS = 256;

/** Make the form. Whatever is typed or opened goes into `trial` at once, and `onReady` is called to code it. */
export function noteForm(trial, model, onReady) {
  const { note } = trial;
  const text = el("textarea", { value: note.text, rows: 16, required: true, autofocus: true, spellcheck: false });
  const patient = el("input", { value: note.patient_id, size: 16, maxLength: MAX_ID_CHARACTERS, autocomplete: "off" });
  const date = el("input", { type: "date", value: note.service_date, max: "2999-12-31" });
  const bill = el("input", { value: trial.billed, size: 40, placeholder: "I10, E11.9", autocomplete: "off" });
  const file = el("input", { type: "file" });
  const howRead = el("div");
  const submit = el("button.primary", {}, "Suggest codes", keyHint("Ctrl+Enter"));
  const element = form(
    () => during("Coding…", onReady()),
    el("label.block", {}, "Paste a clinical note", text),
    el("div.row", {}, submit, field("or open a file", file)),
    el(
      "p.row",
      {},
      model.has_exemplars && field("Billed codes, to audit", bill),
      field("Service date", date),
      field("Patient id", patient),
    ),
  );

  // Once the text is changed, it is no longer the file's note, and its documents' bounds no longer hold.
  text.oninput = () => {
    trial.note = { text: text.value, patient_id: patient.value.trim(), service_date: date.value };
    trial.warnings = [];
  };
  text.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) element.requestSubmit();
  };
  patient.oninput = () => (trial.note.patient_id = patient.value.trim());
  date.oninput = () => (trial.note.service_date = date.value);
  bill.oninput = () => Object.assign(trial, { billed: bill.value, isBilledByFile: false });
  file.onchange = () => {
    const [chosen] = file.files;
    if (!chosen) return;
    trial.preview = new FilePreview(chosen, "api/text");
    return during("Reading…", openFile());
  };

  async function openFile() {
    const { warnings, labels, ...opened } = await trial.preview.send().catch(offerChoices);
    // What was typed fills in what the file does not say, unless it was another file's.
    const typed = trial.note.documents ? {} : trial.note;
    if (model.has_exemplars && (labels.length || trial.isBilledByFile)) trial.billed = labels.join(", ");
    trial.isBilledByFile = labels.length > 0;
    trial.note = {
      ...opened,
      patient_id: opened.patient_id || typed.patient_id || "",
      service_date: opened.service_date || typed.service_date || "",
    };
    trial.warnings = warnings;
    text.value = trial.note.text;
    patient.value = trial.note.patient_id;
    date.value = trial.note.service_date;
    bill.value = trial.billed;
    await onReady();
  }

  function offerChoices(error) {
    if (error.status === "INVALID_ARGUMENT") showChoices({ open: true });
    throw error;
  }

  function showChoices({ open }) {
    const { preview } = trial;
    const again = button("Open it again", () => during("Reading…", openFile()));
    async function ontoggle() {
      if (!details.open) return;
      await preview.refresh();
      details.scrollIntoView({ block: "nearest" });
    }
    const summary = el("summary", {}, "Change how the file is read");
    const details = el("details.how-read", { open, ontoggle }, summary, again, preview.element);
    const hadFocus = howRead.contains(document.activeElement);
    fill(howRead, details);
    if (hadFocus) again.focus();
  }

  if (trial.preview) showChoices({ open: false });
  return [element, howRead];
}
