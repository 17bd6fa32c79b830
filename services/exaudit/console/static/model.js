// Whether the model is fit to use, its figures, its codes, and the state of its index.

import { get } from "./api.js";
import { codeTable } from "./code-table.js";
import { el, quiet } from "./dom.js";
import { count, number, percent, when } from "./format.js";

export async function modelPage() {
  const [model, fitness] = await Promise.all([get("api/model"), get("api/model/fitness")]);
  const origin = model.training_notes ? `trained on ${count(model.training_notes, "note")}` : "made from no notes";
  return el(
    "div.page.model",
    {},
    el("h1", {}, `Model ${model.model_version}`),
    quiet(`${count(model.label_count, "code")}; preset ${model.preset}; ${origin}, ${when(model.created)}`),
    el(`p.fitness.${fitness.level}`, {}, fitness.sentence),
    model.has_index
      ? [quiet(fitness.rule), details(model, await get("api/index"))]
      : quiet("Without an index, it suggests codes and marks their evidence, but shows no precedents."),
  );
}

function details(model, index) {
  const warnings = index.warnings.filter((text) => text !== index.promise);
  const setting = model.slider.find((step) => step.logit_offset === 0);
  return [
    setting && figures(setting, model.held_out_notes, index.promise),
    el("h2", {}, "Codes"),
    index.labels.length ? codeTable(index) : quiet("A code is listed here once a note in the index has it."),
    el("h2", {}, "Index"),
    !setting && index.notes > 0 && el("p", {}, inConsoleWords(index.promise)),
    warnings.map((text) => el("p.problem", {}, inConsoleWords(text))),
    index.notes > 0 || index.pending_changes > 0
      ? indexFacts(index)
      : el("p", {}, "It is empty, so no code has precedents or is marked Likely. Send it a finished queue."),
    quiet(`${index.index_id}; ${index.store}; built ${when(index.created)}`),
  ];
}

/** Reword a message. The console calls an accepted code Likely, since only a person accepts one here. */
function inConsoleWords(message) {
  return message
    .replace("Accepted codes", "Codes marked Likely")
    .replace("is accepted", "is marked Likely")
    .replaceAll("`", "");
}

function figures({ precision, recall }, notes, promise) {
  const f1 = (2 * precision * recall) / (precision + recall || 1);
  const tuning = "Some of these notes also tuned the model. For figures on test notes, run exaudit evaluate.";
  return [
    el("h2", {}, `On ${count(notes, "held-out note")}`),
    el(
      "div.overall",
      {},
      facts({ Precision: percent(precision), Recall: percent(recall), "Micro-F1": percent(f1) }),
      el("div", {}, el("p", {}, inConsoleWords(promise)), quiet(tuning)),
    ),
  ];
}

function indexFacts(index) {
  return facts({
    Notes: number(index.notes),
    Exemplars: number(index.exemplars),
    "False negatives": number(index.false_negatives),
    "False positives": number(index.false_positives),
    "Changes waiting": number(index.pending_changes),
  });
}

function facts(values) {
  const fact = ([name, value]) => el("div", {}, el("dt", {}, name), el("dd", {}, value));
  return el("dl.facts", {}, Object.entries(values).map(fact));
}
