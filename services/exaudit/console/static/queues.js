// The list of queues, and loading a new queue.

import { get } from "./api.js";
import { el, link, quiet, table } from "./dom.js";
import { number, when } from "./format.js";
import { loader } from "./upload.js";

export async function queuesPage() {
  const queues = await get("api/queues");
  const rows = queues.map((queue) => [
    link(queue.name, `#/queue/${queue.queue}`),
    queue.of_suspects ? "Label suspects" : "Notes",
    ...[queue.open, queue.held, queue.finished].map(number),
    `${when(queue.created)} by ${queue.who}`,
  ]);
  return el(
    "div.page",
    {},
    el("h1", {}, "Queues"),
    rows.length
      ? table(["File", "Of", "#Open", "#Held", "#Finished", "Loaded"], rows)
      : quiet("There is no queue yet."),
    el("h2", {}, "Load a batch"),
    loader(),
  );
}
