// Loading a file as a new queue.

import { post } from "./api.js";
import { el, field, fill, form, link, quiet } from "./dom.js";
import { count } from "./format.js";
import { during } from "./status.js";

export function loader() {
  const file = el("input", { type: "file", required: true });
  const suspects = el("input", { type: "checkbox" });
  const submit = el("button.primary", {}, "Load");
  const report = el("div", { role: "status" });

  async function load() {
    const [chosen] = file.files;
    submit.disabled = true;
    try {
      const loading = post("api/queues", chosen, { name: chosen.name, suspects: suspects.checked });
      showOutcome(await during("Loading…", loading));
    } finally {
      submit.disabled = false;
    }
  }

  /** Open the new queue, unless some notes were left out. Then say which. */
  function showOutcome({ queue, left_out, problems }) {
    const address = `#/queue/${queue}`;
    if (!problems.length) {
      location.hash = address;
      return;
    }
    const heading = el("p.problem", {}, `Loaded, with ${count(left_out, "note")} left out.`);
    const items = problems.map((problem) => el("li", {}, problem));
    const open = link("Open the queue", address);
    fill(report, heading, el("ul", {}, items), open);
    open.focus();
  }

  return [
    quiet(
      "A table with a column of text, and if you have them ids and codes: CSV, Excel, JSON Lines, Parquet or FHIR.",
    ),
    form(
      load,
      el("p", {}, field("File", file)),
      el("p", {}, el("label", {}, suspects, " Label suspects: keep only the notes whose codes look wrong")),
      submit,
    ),
    report,
  ];
}
