// A lead's view of one queue: who has what, and how well first and second coders agree.

import { get, post } from "./api.js";
import { button, el, field, fill, form, link, quiet, table } from "./dom.js";
import { count, number, percent } from "./format.js";
import { takeBack } from "./queue-actions.js";
import { say } from "./status.js";

export async function teamPage(id) {
  const path = `api/queues/${id}`;
  const workloads = el("div");
  const agreement = el("div");

  async function refresh() {
    const team = await get(`${path}/team`);
    const takeAllBack = (person) => takeBack(path, { person }).then(refresh);
    fill(workloads, workloadsOf(team.workloads, takeAllBack));
    fill(agreement, agreementOf(team.second_coding));
    return team.queue;
  }

  const queue = await refresh();
  return el(
    "div.page",
    {},
    el("h1", {}, `${queue.name}: the team`),
    link("Back to the queue", `#/queue/${id}`),
    el("h2", {}, "Who has what"),
    workloads,
    el("h2", {}, "Second coding"),
    quiet("Notes drawn at random are coded again by another person, blind. A third settles any differences."),
    shareForm(path, queue.second_coding_share, refresh),
    agreement,
  );
}

function workloadsOf(workloads, takeAllBack) {
  if (!workloads.length) return quiet("Nobody has taken a note yet.");
  const rows = workloads.map(({ person, reserved, assigned, held, finished }) => [
    person,
    ...[reserved, assigned, held, finished].map(number),
    reserved + assigned > 0 &&
      button("Take back", () => takeAllBack(person), { "aria-label": `Take back the notes of ${person}` }),
  ]);
  return table(["Person", "#Open now", "#Assigned", "#Held", "#Finished", "Their notes"], rows);
}

function shareForm(path, share, refresh) {
  const value = Number((100 * share).toFixed(1));
  const input = el("input.share", { type: "number", min: 0, max: 100, step: 0.1, required: true, value });

  async function draw() {
    await post(`${path}/second-coding`, { share: input.valueAsNumber / 100 });
    await refresh();
    say("The share is set.");
  }

  return form(draw, field("Per cent of the notes", input), el("button.primary", {}, "Set the share"));
}

function agreementOf({ drawn, to_settle, settled, overall, pairs }) {
  if (!drawn) return null;
  const progress =
    `${count(drawn, "note")} drawn, ${number(overall.notes)} coded twice, ` +
    `${number(to_settle)} to settle and ${number(settled)} settled.`;
  const cells = ({ coders, notes, identical_notes, on_codes }) => [
    coders.join(" and ") || el("b", {}, "Everyone"),
    number(notes),
    percent(identical_notes / notes),
    on_codes === null ? "no codes" : percent(on_codes),
  ];
  return [
    el("p", {}, progress),
    overall.notes > 0 && [
      table(["Coders", "#Notes", "#Coded alike", "#Codes that both gave"], [overall, ...pairs].map(cells)),
      quiet("Both coders see the same suggestions, so they agree more than they would without the model."),
    ],
  ];
}
