// Keeping a note for this person while they work on it, and giving it up when they leave.

import { post } from "./api.js";
import { isUnanswered, untilAnswered } from "./retries.js";
import { requireName } from "./sign-in.js";

const RENEW_MILLISECONDS = 30_000;
const SIGNS_OF_WORK = ["keydown", "pointerdown", "pointermove", "wheel"];

export const chosenOrder = () => localStorage.getItem("order") ?? "doubt";

/** Reserve the queue's next note, and give up the note `after`. Resolve to its id, or to null if none is left. */
export function takeNext(queue, after) {
  const query = after ? { order: chosenOrder(), after } : { order: chosenOrder() };
  return untilAnswered(() => post(`api/queues/${queue}/next`, undefined, query));
}

export class Reservation {
  #path;
  /** The server's last answer: who has the note, and until when. It is null while the note is not ours. */
  #lease = null;
  #renewed = 0;
  #underWay = Promise.resolve();
  #listening = new AbortController();
  /** Why the note is not ours, if the server has said. */
  refusal = "";
  /** Called when a renewal finds that the note has been taken. */
  onLost = () => {};

  constructor(entryId) {
    this.#path = `api/entries/${entryId}/reservation`;
    const options = { signal: this.#listening.signal, capture: true, passive: true };
    for (const sign of SIGNS_OF_WORK) addEventListener(sign, () => this.#renewIfDue(), options);
    addEventListener("pagehide", () => this.#end(), options);
    addEventListener("hashchange", () => this.#leave(), options);
  }

  /** The person that the note is reserved for, as the server names them, or undefined if it is not ours. */
  get person() {
    return this.#lease?.person;
  }

  /** Try to reserve the note, and resolve to whether it is now ours. */
  async take() {
    if (!(await requireName())) return false;
    this.#underWay = this.#ask(() => untilAnswered(() => post(this.#path)));
    await this.#underWay;
    // The person may have left the page before there was a lease to end.
    if (this.#listening.signal.aborted) this.#end();
    return Boolean(this.#lease);
  }

  /** Forget a lease that the server has ended. */
  forget(refusal = "") {
    this.#lease = null;
    this.refusal = refusal;
  }

  async #ask(call) {
    this.#renewed = Date.now();
    try {
      this.#lease = await call();
      this.refusal = "";
    } catch (error) {
      if (!isRefusal(error)) throw error;
      this.forget(error.message);
    }
  }

  async #renewIfDue() {
    if (!this.#lease || Date.now() - this.#renewed < RENEW_MILLISECONDS) return;
    this.#underWay = this.#ask(() => post(`${this.#path}/renewal`)).catch((error) => {
      if (!isUnanswered(error)) throw error;
    });
    await this.#underWay;
    if (!this.#lease) this.onLost();
  }

  async #leave() {
    this.#listening.abort();
    await Promise.allSettled([this.#underWay]);
    this.#end();
  }

  /** A beacon is delivered even when the page is closing. */
  #end() {
    if (this.#lease) navigator.sendBeacon(`${this.#path}/end?${new URLSearchParams({ until: this.#lease.until })}`);
    this.#lease = null;
  }
}

/** Say whether an error means that the note is someone else's, or that nobody may change it. */
export function isRefusal(error) {
  return ["ABORTED", "FAILED_PRECONDITION"].includes(error.status) && error.reason !== "NOTE_CHANGED";
}
