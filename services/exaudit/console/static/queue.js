// One queue's notes, a page at a time.

import { get, may, newestOnly, poll, post, remove } from "./api.js";
import { reportLinks } from "./claim.js";
import { button, el, field, fill, keyButton, link, quiet } from "./dom.js";
import { count, number } from "./format.js";
import { describeStepBack, stepBack } from "./last-step.js";
import { archiveQueue, assignNotes, exportLinks, removeQueue, sendToIndex, takeBack } from "./queue-actions.js";
import { rowsTable } from "./queue-rows.js";
import { chosenOrder, takeNext } from "./reservation.js";
import { isUnanswered } from "./retries.js";
import { requireName } from "./sign-in.js";
import { say } from "./status.js";

const STATES = { open: "Open", held: "Held", finished: "Finished" };
const ORDERS = { doubt: "Most doubtful first", file: "As in the file" };
const REFRESH_MILLISECONDS = 2000;
const NOTHING_TO_TAKE = "Each open note is with someone else, or waits for a coder who has not coded it.";

export async function queuePage(id) {
  const view = new QueueView(id);
  await view.refresh();
  return view.layOut();
}

class QueueView {
  #id;
  #path;
  #query = { state: "open", order: chosenOrder(), page: 0 };
  #fetchPage = newestOnly((fetcher) => {
    const words = this.#filter.value.trim();
    return words ? post(`${this.#path}/search`, { words }, this.#query) : fetcher(this.#path, this.#query);
  });
  /** The server's last answer: the queue, and one page of its rows. */
  #shown;
  #ticked = new Set();
  #refreshTimer;
  #isBusy = false;

  #notices = el("div");
  #report = el("span.row");
  #tabs = el("span.tabs");
  #list = el("div");
  #position = el("span");
  #filter = el("input", { type: "search", maxLength: 256, size: 28, placeholder: "An id, a name or a reason" });
  #start = keyButton("s", "Start", () => this.#once(() => this.#openNext()), { className: "primary" });
  #previous = keyButton("p", "Previous", () => this.#change({ page: this.#query.page - 1 }));
  #next = keyButton("n", "Next", () => this.#change({ page: this.#query.page + 1 }));
  #send = button("", () => this.#act(() => sendToIndex(this.#path)));
  #archive = button("Archive the queue", () => archiveQueue(this.#path, this.#shown.queue.name));
  #restore = button("Restore the queue", () => this.#act(() => remove(`${this.#path}/archive`)));
  #remove = button("Remove the queue", () => removeQueue(this.#path, this.#shown.queue.name));
  #tickAll = button("Choose all on this page", () => this.#toggleAll());
  #assign = button("", () => this.#act(() => assignNotes(this.#path, [...this.#ticked])));
  #takeBack = button("", () => this.#act(() => takeBack(this.#path, { entries: [...this.#ticked] })));
  #handingOut = el("span.row", {}, this.#tickAll, this.#assign, this.#takeBack);

  constructor(id) {
    this.#id = id;
    this.#path = `api/queues/${id}`;
    fill(this.#report, reportLinks(this.#path));
    this.#filter.oninput = () => this.#change({});
    for (const state of Object.keys(STATES)) {
      this.#tabs.append(button("", () => this.#change({ state }), { value: state }));
    }
  }

  layOut() {
    const { name, of_suspects } = this.#shown.queue;
    const pager = el("span.pager.row", {}, this.#position, this.#previous, this.#next);
    const team = link("Team and second coding", `#/team/${this.#id}`);
    const forLeads = may("lead") && [team, this.#archive, this.#restore];
    const narrowing = [field("Order", this.#orderMenu()), field("Filter", this.#filter)];
    const lastStep = describeStepBack();
    return el(
      "div.page",
      {},
      el("h1", {}, of_suspects ? `${name}: label suspects` : name),
      el("div.row", {}, exportLinks(this.#path), this.#report),
      el("div.row.controls", {}, forLeads, may("admin") && this.#send, this.#remove),
      this.#notices,
      lastStep && el("p", {}, keyButton("u", `Undo ${lastStep}`, () => this.#once(stepBack))),
      el("div.row.controls", {}, this.#start, this.#tabs, narrowing),
      el("div.row.controls", {}, this.#handingOut, pager),
      this.#list,
    );
  }

  /** Fetch and show the page, and keep doing so, since the model and other people change the queue. */
  async refresh(fetcher = get) {
    clearTimeout(this.#refreshTimer);
    this.#refreshTimer = setTimeout(() => this.#refreshUnasked(), REFRESH_MILLISECONDS);
    const answer = (await this.#fetchPage(fetcher)) ?? this.#shown;
    const isUnchanged = fetcher === poll && JSON.stringify(answer) === JSON.stringify(this.#shown);
    if (isUnchanged) return;
    this.#shown = answer;
    this.#showTabs();
    fill(this.#notices, noticesOn(this.#shown));
    this.#showRows();
    this.#showPager();
    this.#showActions();
  }

  /** A filtered list stays as it is, because a search counts as the person's activity. */
  async #refreshUnasked() {
    if (!this.#list.isConnected || this.#filter.value.trim()) return;
    try {
      await this.refresh(poll);
    } catch (error) {
      if (!isUnanswered(error)) throw error;
    }
  }

  /** Do `work`, unless the work of an earlier click is still under way. */
  async #once(work) {
    if (this.#isBusy) return;
    this.#isBusy = true;
    try {
      await work();
    } finally {
      this.#isBusy = false;
    }
  }

  #act(work) {
    return this.#once(async () => {
      await work();
      this.#ticked.clear();
      await this.refresh();
    });
  }

  /** Change the query. A change that names no page goes back to the first. */
  #change(changes) {
    this.#query = { ...this.#query, page: 0, ...changes };
    if (!("page" in changes)) this.#ticked.clear();
    return this.refresh();
  }

  async #openNext() {
    if (!(await requireName())) return;
    const entry = await takeNext(this.#id);
    if (entry) location.hash = `#/entry/${entry}`;
    else say(NOTHING_TO_TAKE);
  }

  #toggleAll() {
    const entries = this.#shown.rows.map((row) => row.entry);
    const areAllTicked = entries.every((entry) => this.#ticked.has(entry));
    for (const entry of entries) {
      if (areAllTicked) this.#ticked.delete(entry);
      else this.#ticked.add(entry);
    }
    this.#showRows();
    this.#showActions();
  }

  #orderMenu() {
    const options = Object.entries(ORDERS).map(([value, text]) => el("option", { value }, text));
    const menu = el("select", {}, options);
    menu.value = this.#query.order;
    menu.onchange = () => {
      localStorage.setItem("order", menu.value);
      this.#change({ order: menu.value });
    };
    return menu;
  }

  get #mayHandOut() {
    const { queue, rows } = this.#shown;
    return may("lead") && !queue.archived_by && this.#query.state !== "finished" && rows.length > 0;
  }

  #showTabs() {
    for (const tab of this.#tabs.children) {
      const state = tab.value;
      fill(tab, `${STATES[state]} ${number(this.#shown.queue[state])}`);
      tab.ariaPressed = state === this.#query.state;
    }
  }

  /** Replace the rows, and keep the keyboard's focus on the link or the box that had it. */
  #showRows() {
    const { queue, rows } = this.#shown;
    const { state } = this.#query;
    const focusedId = this.#list.contains(document.activeElement) && document.activeElement.id;
    const ticked = this.#mayHandOut ? this.#ticked : null;
    const empty = quiet(whyEmpty(queue, state, this.#filter.value.trim()));
    fill(this.#list, rows.length ? rowsTable(rows, state, ticked, () => this.#showActions()) : empty);
    if (focusedId) document.getElementById(focusedId)?.focus();
  }

  #showPager() {
    const { matching, rows, page_size } = this.#shown;
    const skipped = this.#query.page * page_size;
    const range = `${number(skipped + 1)}–${number(skipped + rows.length)} of ${number(matching)}`;
    fill(this.#position, rows.length > 0 && range);
    this.#previous.disabled = skipped === 0;
    this.#next.disabled = skipped + page_size >= matching;
  }

  #showActions() {
    const { queue } = this.#shown;
    const isArchived = Boolean(queue.archived_by);
    this.#start.disabled = isArchived || !queue.open;
    fill(this.#send, `Send ${count(queue.unindexed, "finished note")} to the index`);
    this.#send.disabled = !queue.unindexed;
    this.#report.hidden = !queue.finished;
    this.#archive.hidden = isArchived;
    this.#restore.hidden = !isArchived;
    this.#remove.hidden = this.#shown.has_decisions;

    this.#handingOut.hidden = !this.#mayHandOut;
    fill(this.#assign, `Assign ${count(this.#ticked.size, "note")}`);
    fill(this.#takeBack, `Take back ${count(this.#ticked.size, "note")}`);
    this.#assign.disabled = !this.#ticked.size;
    this.#takeBack.disabled = !this.#ticked.size;
  }
}

function noticesOn({ queue, problem }) {
  const unread = `The model has ${count(queue.unread, "note")} still to read; they come last until then. ${problem}`;
  const changed =
    `The index has earlier codes for ${count(queue.changed_since_sent, "note")} changed since sending. ` +
    "Finish each, and send the queue again.";
  if (queue.archived_by) return el("p.notice", {}, `Archived by ${queue.archived_by}. It can be read and exported.`);
  return [
    queue.unread > 0 && el(problem ? "p.problem" : "p.quiet", {}, unread),
    queue.changed_since_sent > 0 && el("p.problem", {}, changed),
  ];
}

function whyEmpty(queue, state, words) {
  const hasNoNotes = queue.open + queue.held + queue.finished === 0;
  if (queue.of_suspects && hasNoNotes) return "The model read every note, and suspects no label.";
  return words ? `No ${state} note matches.` : `No note is ${state}.`;
}
