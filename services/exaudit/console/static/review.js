// Coding one note of a queue. A decision is shown only once the server has stored it.

import { get } from "./api.js";
import { claimPanel } from "./claim.js";
import { askForCode } from "./code-search.js";
import { askForReason } from "./dialogs.js";
import { el, fill, keyButton, oncePerDoubleClick } from "./dom.js";
import { codesOf, describeUndo, evidenceFields, isUndecided, marksOf, progressOf, remarkOn } from "./entry.js";
import { showHistory } from "./history.js";
import { describeStepBack, rememberStep, stepBack } from "./last-step.js";
import { followEdits } from "./present-edits.js";
import { isRefusal, Reservation, takeNext } from "./reservation.js";
import { untilAnswered } from "./retries.js";
import { noticesOn, whyLocked } from "./review-notices.js";
import { saveDecision } from "./saving.js";
import { complain, say } from "./status.js";
import { dropKeys, holdKeys, releaseKeys } from "./type-ahead.js";
import { WorkQueue } from "./work-queue.js";
import { Workbench } from "./workbench.js";

export async function reviewPage(id) {
  const reservation = new Reservation(id);
  const entry = await untilAnswered(() => get(`api/entries/${id}`));
  if (entry.standing.state === "open") await reservation.take();
  return new Review(id, entry, reservation).element;
}

class Review {
  #id;
  #entry;
  #reservation;
  #workbench;
  #claim;
  #checkEdits;
  #work = new WorkQueue((error) => this.#recover(error));
  /** The labels whose decisions are on their way to the server. */
  #unsaved = new Set();
  /** How many of the decisions in effect were made on this visit. */
  #madeHere = 0;

  #progress = el("span.state");
  #notices = el("div", { role: "status" });
  #undoText = el("span");
  #undoButton = keyButton("u", this.#undoText, oncePerDoubleClick(() => this.#undo()), { className: "wide" });
  #reopenText = el("span");
  #reopenButton = keyButton("o", this.#reopenText, () => this.#work.add(() => this.#reopen()), {
    className: "primary wide",
  });
  #decisionButtons = [
    keyButton("a", "Accept", oncePerDoubleClick(() => this.#decide("accept"))),
    keyButton("r", "Reject", oncePerDoubleClick(() => this.#decide("reject"))),
    keyButton("/", "Add", () => this.#addCode()),
    keyButton("h", "Hold", () => this.#hold()),
    keyButton("f", "Finish", () => this.#saveAndLeave("finish"), { className: "primary" }),
  ];

  constructor(id, entry, reservation) {
    this.#id = id;
    this.#entry = entry;
    this.#reservation = reservation;
    reservation.onLost = () => this.#showStanding();
    this.#claim = claimPanel(id, entry);
    this.#checkEdits = followEdits(id, (edits) => this.#workbench.showEdits(edits));
    const history = keyButton("y", "History", () => this.#work.add(() => showHistory(id)));
    this.#workbench = new Workbench(entry.text, {
      bar: this.#bar(),
      above: [this.#notices, this.#claim],
      below: el("div.actions", {}, this.#reopenButton, this.#undoButton, this.#decisionButtons, history),
      remark: (code) => remarkOn(this.#entry, code.label),
      documents: entry.documents,
      serviceDate: entry.service_date,
      onReplace: (oldLabel, newLabel) => this.#replaceCode(oldLabel, newLabel),
      onMark: (label, span) => this.#markEvidence(label, span),
      marksOf: (label) => marksOf(this.#entry, label),
    });
    this.element = this.#workbench.element;
    this.#show(this.#firstUndecided(codesOf(entry)));
  }

  get #name() {
    return this.#entry.note_id || `Note ${this.#id}`;
  }

  #bar() {
    return [
      el("h1", {}, this.#name),
      this.#progress,
      keyButton("s", "Skip", () => this.#work.addLast(() => this.#openNext())),
      keyButton("q", "Back to the queue", () => this.#work.addLast(() => this.#open(this.#queueAddress))),
    ];
  }

  #show(label) {
    this.#workbench.show(codesOf(this.#entry), this.#entry.result, label);
    this.#showStanding();
  }

  #showStanding() {
    const isLocked = Boolean(whyLocked(this.#entry, this.#reservation));
    fill(this.#progress, progressOf(this.#entry));
    fill(this.#notices, noticesOn(this.#entry, this.#reservation));
    this.#checkEdits(this.#entry);
    this.#claim?.update(this.#entry.standing.codes);
    for (const button of this.#decisionButtons) button.ariaDisabled = isLocked;
    fill(this.#reopenText, this.#entry.standing.state === "open" ? "Take this note" : "Reopen");
    this.#reopenButton.hidden = !isLocked;

    const { deed } = this.#nextUndo();
    fill(this.#undoText, deed ? `Undo ${deed}` : "Nothing to undo");
    this.#undoButton.ariaDisabled = !deed;
  }

  /** Say whether the person may decide now. If not, tell them why. */
  #mayDecide() {
    if (this.#work.isClosed) return false;
    const why = whyLocked(this.#entry, this.#reservation);
    if (why) complain(why);
    return !why;
  }

  #firstUndecided(codes) {
    const labels = codes.map((code) => code.label);
    return labels.find((label) => isUndecided(this.#entry, label) && !this.#unsaved.has(label));
  }

  /** Decide the chosen code, and move at once to the next that needs a decision. */
  #decide(action) {
    const { codes, chosen } = this.#workbench;
    if (!this.#mayDecide() || !chosen) return;
    const { label } = chosen;
    this.#unsaved.add(label);
    this.#work.add(() => this.#save(action, { label }));
    const later = codes.slice(codes.indexOf(chosen));
    this.#workbench.choose(this.#firstUndecided(later) ?? this.#firstUndecided(codes) ?? label);
  }

  async #addCode() {
    const label = this.#mayDecide() && (await askForCode(this.#entry.service_date));
    if (label) this.#addChoosingWork(() => this.#saveNewCode(label));
  }

  #replaceCode(oldLabel, newLabel) {
    if (!this.#mayDecide()) return;
    this.#work.add(() => this.#save("reject", { label: oldLabel }));
    this.#addChoosingWork(() => this.#saveNewCode(newLabel));
  }

  /** Add a code, fetch its evidence, and choose it. */
  async #saveNewCode(label) {
    await this.#save(this.#actionToKeep(label), { label });
    // The server stores a code as the model spells it.
    const storedLabel = this.#entry.standing.last.label;
    try {
      this.#entry = await get(`api/entries/${this.#id}`);
    } catch (error) {
      complain(`${storedLabel} is added, but its evidence cannot be shown. ${error.message}`);
    }
    this.#show(storedLabel);
  }

  /** Add work that chooses a code once it is saved. Later keys are meant for that code, so they wait. */
  #addChoosingWork(work) {
    if (this.#work.isClosed) return;
    holdKeys();
    this.#work.add(async () => {
      await work();
      releaseKeys();
    });
  }

  /** To mark a code's evidence is also to keep the code. */
  #markEvidence(label, span) {
    if (!this.#mayDecide()) return;
    this.#work.add(async () => {
      await this.#save(this.#actionToKeep(label), { label, ...evidenceFields(this.#entry.text, span) });
      this.#show();
    });
  }

  #actionToKeep(label) {
    const { to_decide, assigned } = this.#entry;
    return to_decide.includes(label) || assigned.includes(label) ? "accept" : "add";
  }

  async #hold() {
    const reason = this.#mayDecide() ? await askForReason() : null;
    if (reason !== null) this.#saveAndLeave("hold", { reason });
  }

  /**
   * Find what an undo would do now. It goes back through this visit's decisions, and then to the note that the person
   * finished or held just before. Only without such a note does it reach this note's earlier decisions.
   */
  #nextUndo() {
    const { last } = this.#entry.standing;
    const previous = describeStepBack();
    if (previous && !this.#madeHere) return { deed: previous, run: () => this.#goBack() };
    if (!last || whyLocked(this.#entry, this.#reservation)) return {};
    return { deed: describeUndo(last, this.#reservation.person), run: () => this.#undoHere(last) };
  }

  #undo() {
    this.#addChoosingWork(() => this.#nextUndo().run?.());
  }

  async #undoHere(last) {
    await this.#save("undo");
    this.#show(last.label || undefined);
    say(`Undid ${describeUndo(last, last.who)}`);
  }

  async #goBack() {
    await stepBack();
    // This note is being left, so whatever was typed after the undo must not reach it.
    this.#work.dropRest();
    dropKeys();
  }

  /** Take the note, as it is by now. If it is finished or held, withdraw that. */
  async #reopen() {
    if (!whyLocked(this.#entry, this.#reservation)) return;
    complain("");
    const { revision } = this.#entry.standing;
    if (await this.#reservation.take()) {
      this.#entry.standing = await get(`api/entries/${this.#id}/standing`);
      const isAsShown = this.#entry.standing.revision === revision;
      while (isAsShown && this.#entry.standing.state !== "open") await this.#save("undo");
    }
    this.#show(this.#firstUndecided(codesOf(this.#entry)));
  }

  #decision(action, details) {
    const { standing, result, round } = this.#entry;
    return { action, ...details, round, revision: standing.revision, model_version: result.model_version };
  }

  async #save(action, details = {}) {
    say("Saving…");
    this.#entry.standing = await saveDecision(this.#id, this.#decision(action, details), this.#reservation.person);
    this.#unsaved.delete(details.label);
    this.#madeHere = Math.max(this.#madeHere + (action === "undo" ? -1 : 1), 0);
    if (this.#entry.standing.state !== "open" && action !== "undo") this.#reservation.forget();
    complain("");
    say("Saved");
    this.#showStanding();
    this.#workbench.showRows();
  }

  #saveAndLeave(action, details) {
    if (!this.#mayDecide()) return;
    this.#work.addLast(async () => {
      await this.#save(action, details);
      try {
        // A finished second coding may have gone to settling at once, so no undo is promised for it.
        const canUndo = action === "hold" || this.#entry.round !== "second";
        const step = { id: this.#id, name: this.#name, action, undo: this.#decision("undo") };
        await this.#openNext(canUndo ? step : null);
      } catch (error) {
        error.message = `This note is saved, but the next cannot be opened. ${error.message}`;
        throw error;
      }
    });
  }

  /** Open the next note, or else the queue. `step` is how this note was left, if that can be undone there. */
  async #openNext(step) {
    const next = await takeNext(this.#entry.queue, this.#id);
    this.#open(next ? `#/entry/${next}` : this.#queueAddress, step);
  }

  get #queueAddress() {
    return `#/queue/${this.#entry.queue}`;
  }

  #open(address, step) {
    rememberStep(step && { ...step, address });
    location.hash = address;
  }

  /** After a failure, show the note as the server has it, and say what went wrong. */
  async #recover(error) {
    if (["UNAUTHENTICATED", "NOT_FOUND"].includes(error.status)) {
      location.reload();
      return;
    }
    if (error.status) {
      this.#entry = await get(`api/entries/${this.#id}`).catch(() => this.#entry);
    }
    if (isRefusal(error) && error.entryId === this.#id) this.#reservation.forget(error.cause.message);
    this.#work.reopen(() => {
      this.#unsaved.clear();
      dropKeys();
      say("");
      complain(error.message);
      this.#show(this.#firstUndecided(codesOf(this.#entry)));
    });
  }
}
