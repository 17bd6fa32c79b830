// The note that this person finished or held last, so that an undo on the page that follows can bring it back.

import { post } from "./api.js";
import { saveDecision } from "./saving.js";

let lastStep = null;

/** `step` has the note's `id` and `name`, the `action` that left it, the `undo` to send, and the `address` after it. */
export function rememberStep(step) {
  lastStep = step;
}

/** Say what going back would undo, as in "finishing n1". Return "" if this page does not follow such a step. */
export function describeStepBack() {
  if (lastStep?.address !== location.hash) return "";
  return `${lastStep.action === "hold" ? "holding" : "finishing"} ${lastStep.name}`;
}

export async function stepBack() {
  const { id, name, undo } = lastStep;
  lastStep = null;
  try {
    const { person } = await post(`api/entries/${id}/reservation`);
    await saveDecision(id, undo, person);
  } catch (error) {
    error.message = `${name}: ${error.message}`;
    throw error;
  }
  location.hash = `#/entry/${id}`;
}
