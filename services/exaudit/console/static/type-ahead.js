// Keeping the keys that are typed while the page waits, and pressing them in order once it is ready.

const waiting = [];
let isHolding = false;
let isReplaying = false;

/** Keep every key from now until `releaseKeys` or `dropKeys`. */
export function holdKeys() {
  isHolding = true;
}

export function dropKeys() {
  isHolding = false;
  waiting.length = 0;
}

/** Press the kept keys. One of them may begin another wait, which then keeps the rest. */
export async function releaseKeys() {
  isHolding = false;
  if (isReplaying) return;
  isReplaying = true;
  while (waiting.length && !isHolding) {
    // The page must act on each key, as by opening a dialog, before it gets the next.
    await new Promise((resolve) => setTimeout(resolve));
    if (waiting.length && !isHolding) press(waiting.shift());
  }
  isReplaying = false;
}

function keep(event) {
  const isBusy = isHolding || waiting.length > 0;
  const isForTheBrowser = event.ctrlKey || event.metaKey || event.altKey || /^(Escape|F\d+)$/.test(event.key);
  if (!isBusy || !event.isTrusted || isForTheBrowser) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  if (!event.repeat) waiting.push({ key: event.key, shiftKey: event.shiftKey });
}

/** A key that a script presses types nothing and submits nothing, so both are done here. */
function press({ key, shiftKey }) {
  const target = document.activeElement;
  const event = new KeyboardEvent("keydown", { key, shiftKey, bubbles: true, cancelable: true });
  const isUnhandled = target.dispatchEvent(event);
  if (!isUnhandled || !target.matches("dialog input")) return;
  if (key === "Enter") {
    target.form.requestSubmit();
  } else if (key === "Backspace" || key.length === 1) {
    target.value = key === "Backspace" ? target.value.slice(0, -1) : target.value + key;
    target.dispatchEvent(new Event("input"));
  }
}

addEventListener("keydown", keep, { capture: true });
