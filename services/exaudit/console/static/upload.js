// Loading a file as a new queue.

import { el, field, fill, form, link, quiet } from "./dom.js";
import { FilePreview } from "./file-preview.js";
import { count } from "./format.js";
import { complain, during } from "./status.js";

export function loader() {
  const file = el("input", { type: "file", required: true, onchange: showPreview });
  const suspects = el("input", { type: "checkbox" });
  const byEncounter = el("input", { type: "checkbox", onchange: () => preview?.refresh() });
  const submit = el("button.primary", {}, "Load");
  const previewPlace = el("div");
  const report = el("div", { role: "status" });
  let preview;

  function showPreview() {
    const [chosen] = file.files;
    const options = () => ({ suspects: suspects.checked, by_encounter: byEncounter.checked });
    preview = chosen && new FilePreview(chosen, "api/queues", options);
    submit.disabled = false;
    complain("");
    fill(report);
    fill(previewPlace, preview?.element);
    return preview?.refresh();
  }

  /** The button stays disabled until another file is chosen, however soon the first click is answered. */
  async function load() {
    submit.disabled = true;
    try {
      showOutcome(await during("Loading…", preview.send()));
    } catch (error) {
      submit.disabled = false;
      submit.focus();
      throw error;
    }
  }

  /** Open the new queue, unless there is something to say of it first. */
  function showOutcome({ queue, left_out, problems, warnings }) {
    const address = `#/queue/${queue}`;
    const messages = [...warnings, ...problems];
    if (!messages.length) {
      location.hash = address;
      return;
    }
    const exception = left_out ? `${count(left_out, "note")} left out` : count(messages.length, "warning");
    const items = messages.map((message) => el("li", {}, message));
    const open = link("Open the queue", address);
    file.value = "";
    preview = undefined;
    fill(previewPlace);
    fill(report, el("p.problem", {}, `Loaded, with ${exception}.`), el("ul", {}, items), open);
    open.focus();
  }

  return [
    quiet("A table of notes (CSV, Excel, JSON Lines or Parquet), FHIR, HL7 v2, or one document."),
    form(
      load,
      el("p", {}, field("File", file)),
      el(
        "div.options",
        {},
        el("label", {}, byEncounter, " By encounter: make one entry of each encounter's notes"),
        el("label", {}, suspects, " Label suspects: keep only the notes whose codes look wrong"),
      ),
      submit,
      previewPlace,
    ),
    report,
  ];
}
