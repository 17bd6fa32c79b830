// The list of queues, and loading a new queue.

import { get } from "./api.js";
import { el, link, quiet, table } from "./dom.js";
import { count, number, when } from "./format.js";
import { loader } from "./upload.js";

export async function queuesPage() {
  const [active, archived] = await Promise.all([get("api/queues"), get("api/queues", { archived: true })]);
  const archive = el("details", {}, el("summary", {}, count(archived.length, "archived queue")), tableOf(archived));
  return el(
    "div.page",
    {},
    el("h1", {}, "Queues"),
    active.length ? tableOf(active) : quiet("There is no queue to work on."),
    archived.length > 0 && archive,
    el("h2", {}, "Load a batch"),
    loader(),
  );
}

function tableOf(queues) {
  const rows = queues.map((queue) => [
    link(queue.name, `#/queue/${queue.queue}`),
    queue.of_suspects ? "Label suspects" : "Notes",
    ...[queue.open, queue.held, queue.finished].map(number),
    `${when(queue.created)} by ${queue.who}`,
  ]);
  return table(["File", "Of", "#Open", "#Held", "#Finished", "Loaded"], rows);
}
