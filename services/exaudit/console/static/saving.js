// Storing a decision exactly once, and knowing whether it was stored.

import { get, post } from "./api.js";
import { isUnanswered, untilAnswered } from "./retries.js";

/**
 * Store `decision`, which names the revision that it follows, and resolve to the entry's new standing.
 * A failure's message begins by saying whether the decision is known to be unsaved.
 */
export async function saveDecision(entryId, decision, person) {
  const path = `api/entries/${entryId}`;

  async function send(isRepeat) {
    try {
      return await post(`${path}/decisions`, { ...decision, only_if_reserved: true });
    } catch (error) {
      // The revision refuses a repeat whose first try was stored, though its answer was lost.
      if (!isRepeat || error.reason !== "NOTE_CHANGED") throw error;
      if (!(await isStored(path, decision, person))) throw error;
      return get(`${path}/standing`);
    }
  }

  try {
    return await untilAnswered(send);
  } catch (error) {
    const unknown = "The server does not answer, so your last decision may or may not be saved. Reload to see.";
    const message = isUnanswered(error) ? unknown : `Not saved. ${error.message}`;
    throw Object.assign(new Error(message, { cause: error }), { status: error.status, reason: error.reason, entryId });
  }
}

async function isStored(path, { action, revision, round }, person) {
  const history = await get(`${path}/history`);
  const decisions = history.filter((event) => event.round === round && !event.person);
  return decisions[revision]?.who === person && decisions[revision].action === action;
}
