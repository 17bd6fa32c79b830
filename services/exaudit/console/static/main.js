// Showing the page that the address names.

import { get, session } from "./api.js";
import { button, el, fill, link, quiet } from "./dom.js";
import { onKeyDown } from "./keyboard.js";
import { modelPage } from "./model.js";
import { finishSignIn, isBackFromProvider } from "./provider.js";
import { queuePage } from "./queue.js";
import { queuesPage } from "./queues.js";
import { reviewPage } from "./review.js";
import { setSession, tellOtherTabsOfSignIn, watchSession } from "./session-watch.js";
import { showPerson, signInPage } from "./sign-in.js";
import { complain, say } from "./status.js";
import { teamPage } from "./team.js";
import { tryPage } from "./try.js";
import { dropKeys } from "./type-ahead.js";

const PAGES = {
  try: tryPage,
  queues: queuesPage,
  queue: queuePage,
  team: teamPage,
  entry: reviewPage,
  model: modelPage,
};
const main = document.querySelector("main");

async function showPage() {
  const address = location.hash;
  const [, name, id] = address.split("/");
  const page = Object.hasOwn(PAGES, name) ? name : "try";
  markCurrentTab(page);
  document.querySelector("dialog")?.close();
  dropKeys();
  complain("");
  say("");
  fill(main, el("div.page", {}, quiet("Loading…")));

  const content = await loadPage(page, Number(id)).catch(errorPage);
  const hasMovedOn = address !== location.hash;
  if (hasMovedOn) return;
  fill(main, content);
  const firstControl = main.querySelector("[autofocus]") ?? main;
  firstControl.focus({ preventScroll: true });
}

async function loadPage(page, id) {
  setSession(await get("api/session"));
  showPerson();
  return session.name ? PAGES[page](id) : signInPage(showPage);
}

function errorPage(error) {
  return el(
    "div.page",
    {},
    el("p.problem", { role: "alert" }, error.message),
    button("Try again", showPage),
    " ",
    link("Go to the queues", "#/queues"),
  );
}

function markCurrentTab(page) {
  const current = ["queue", "team", "entry"].includes(page) ? "queues" : page;
  for (const tab of document.querySelectorAll("nav a")) {
    tab.ariaCurrent = tab.hash === `#/${current}` ? "page" : null;
  }
}

function onUncaughtFailure(event) {
  event.preventDefault();
  complain(event.reason.message);
}

async function start() {
  try {
    if (isBackFromProvider()) await finishSignIn().then(tellOtherTabsOfSignIn);
  } finally {
    await showPage();
  }
}

addEventListener("hashchange", showPage);
addEventListener("keydown", onKeyDown);
addEventListener("unhandledrejection", onUncaughtFailure);
watchSession();
start();
