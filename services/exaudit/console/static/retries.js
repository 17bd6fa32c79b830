// Riding out a short outage, such as a server's restart.

import { say } from "./status.js";

const PAUSES_IN_SECONDS = [0.25, 0.5, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2];

/** Say whether a failed call got no clear answer. It may then have taken effect, or not. */
export const isUnanswered = (error) => !error.status || error.status === "UNAVAILABLE";

/** Make a call until it is answered, for up to 20 seconds. `call` is told whether an earlier try went unanswered. */
export async function untilAnswered(call) {
  let isRepeat = false;
  for (const seconds of PAUSES_IN_SECONDS) {
    try {
      return await call(isRepeat);
    } catch (error) {
      if (!isUnanswered(error)) throw error;
    }
    isRepeat = true;
    say("The server does not answer; trying again…");
    await new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
    say("");
  }
  return call(isRepeat);
}
