// What can be done with a whole queue: exporting, sending to the index, handing out, archiving and removing.

import { get, poll, post, remove } from "./api.js";
import { askForPerson, askToConfirm } from "./dialogs.js";
import { link } from "./dom.js";
import { count } from "./format.js";
import { requireName } from "./sign-in.js";
import { during, say } from "./status.js";

const POLL_MILLISECONDS = 300;

export function exportLinks(path) {
  return [
    link("Export finished notes as a corpus", `${path}/corpus.jsonl`, { download: "" }),
    link("Export decisions as CSV", `${path}/decisions.csv`, { download: "" }),
  ];
}

export async function sendToIndex(path) {
  const changed = await during("Indexing…", indexFinishedNotes(path));
  say(`The index has ${count(changed, "new or corrected precedent")}.`);
}

export async function assignNotes(path, entries) {
  if (!(await requireName())) return;
  const { people } = await get(`${path}/team`);
  const person = await askForPerson(`Assign ${count(entries.length, "note")}`, people);
  if (!person) return;
  const { assigned } = await post(`${path}/assign`, { entries, person });
  const passedOver = assigned < entries.length ? " The others are finished, or were coded by that person before." : "";
  say(`Assigned ${count(assigned, "note")} to ${person}.${passedOver}`);
}

/** `which` has the `entries` to take back, or else the `person` who has them. */
export async function takeBack(path, which) {
  if (!(await requireName())) return;
  const { taken_back } = await post(`${path}/take-back`, which);
  say(`Took back ${count(taken_back, "note")}.`);
}

export async function archiveQueue(path, name) {
  const isConfirmed = (await requireName()) && (await askToConfirm(`Archive ${name}, and stop work on it?`, "Archive"));
  if (!isConfirmed) return;
  await post(`${path}/archive`);
  location.hash = "#/queues";
}

export async function removeQueue(path, name) {
  const isConfirmed = await askToConfirm(`Remove ${name}?`, "Remove");
  if (!isConfirmed) return;
  await remove(path);
  location.hash = "#/queues";
}

/** Resolve to the number of precedents that changed, once the index has them. */
async function indexFinishedNotes(path) {
  const { changed, job_id } = await post(`${path}/index`);
  if (job_id) await waitForJob(job_id);
  return changed;
}

async function waitForJob(id) {
  while (true) {
    const job = await poll(`api/jobs/${id}`);
    if (job.state === "succeeded") return;
    const isUnderWay = ["queued", "running"].includes(job.state);
    if (!isUnderWay) throw new Error(`The notes are stored, but not indexed: ${job.message}`);
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}
