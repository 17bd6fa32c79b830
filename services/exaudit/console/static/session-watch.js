// Noticing that the session has ended, in this tab or another, and then clearing the page of patient text.

import { get, poll, session } from "./api.js";

const LONGEST_WAIT_SECONDS = 60;
const SHORTEST_WAIT_SECONDS = 0.5;
const ANSWER_SECONDS = 5;
const ENDED = "Your session has ended. Whatever was shown as saved is kept.";
const otherTabs = new BroadcastChannel("exaudit-session");
let timer;
let deadline = Infinity;
let wasActive = false;
let hasLeft = false;

/** Take in what the server says of the session. If its person has gone or changed, start the page afresh. */
export function setSession(described) {
  if (session.name && described.name !== session.name) leave(ENDED);
  if (hasLeft) return;
  Object.assign(session, described);
  deadline = Date.now() + 1000 * (described.seconds_left ?? Infinity);
  checkLater();
}

/** Clear this tab and every other, after the person has signed out. */
export function leaveEverywhere() {
  otherTabs.postMessage("signed out");
  leave("You have signed out.");
}

export function tellOtherTabsOfSignIn() {
  otherTabs.postMessage("signed in");
}

/** Return why the page was last cleared, once. */
export function takeReasonForLeaving() {
  if (hasLeft) return null; // it is kept for the page that is about to load
  const reason = sessionStorage.getItem("left because");
  sessionStorage.removeItem("left because");
  return reason;
}

export function watchSession() {
  otherTabs.onmessage = (event) => {
    if (!session.name) location.reload();
    else if (event.data === "signed out") leave("You have signed out in another tab.");
    else check();
  };
  addEventListener("unauthenticated", check);
  // A browser slows the timers of a hidden tab, and stops them while the computer sleeps.
  document.addEventListener("visibilitychange", () => session.needs_key && check());
  for (const action of ["keydown", "pointerdown", "wheel"]) {
    addEventListener(action, () => (wasActive = true), { capture: true, passive: true });
  }
}

/** Reloading drops the drafts that pages hold in memory. The text goes first, in case the reload is slow or fails. */
function leave(reason) {
  if (hasLeft) return;
  hasLeft = true;
  session.name = "";
  clearTimeout(timer);
  for (const dialog of document.querySelectorAll("dialog")) dialog.remove();
  document.querySelector("main").remove();
  sessionStorage.setItem("left because", reason);
  // The next person at this browser must not get in on the session that the last one has with the provider.
  localStorage.setItem("ask again", "yes");
  location.reload();
}

function checkLater() {
  clearTimeout(timer);
  if (!session.name || deadline === Infinity) return;
  const halfOfTheRest = (deadline - Date.now()) / 2000;
  const seconds = Math.max(SHORTEST_WAIT_SECONDS, Math.min(halfOfTheRest, LONGEST_WAIT_SECONDS));
  timer = setTimeout(check, 1000 * seconds);
}

/** Ask how the session stands. Typing and scrolling call nothing else, so they are reported as activity here. */
async function check() {
  if (!session.name) return;
  const ask = wasActive ? get : poll;
  wasActive = false;
  const giveUp = new Promise((resolve) => setTimeout(resolve, 1000 * ANSWER_SECONDS, null));
  const described = await Promise.race([ask("api/session").catch(() => null), giveUp]);
  if (!session.name) return;
  if (described) setSession(described);
  else if (Date.now() >= deadline) leave(ENDED);
  else checkLater();
}
