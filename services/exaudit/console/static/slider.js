// The slider that trades precision for recall, by adding an offset to every logit.

import { el } from "./dom.js";
import { count, percent } from "./format.js";

const SETTLE_MILLISECONDS = 80;

/**
 * Make the slider. `onMoved` is given the offset once the slider has come to rest. If it fails, the slider goes back
 * to `shownOffset()`, which is the offset of the codes on the page.
 */
export function slider(model, onMoved, shownOffset) {
  const range = { min: -4, max: 4, step: 0.25, value: shownOffset() };
  const input = el("input", { type: "range", ...range, "aria-label": "Suggest fewer or more codes" });
  const figures = el("output.quiet");
  let timer;

  function showFigures() {
    figures.value = figuresAt(model, input.valueAsNumber);
    input.ariaValueText = figures.value;
  }

  async function settle() {
    const offset = input.valueAsNumber;
    try {
      await onMoved(offset);
    } catch (error) {
      const hasMovedOn = input.valueAsNumber !== offset;
      if (hasMovedOn) return;
      input.value = shownOffset();
      showFigures();
      throw error;
    }
  }

  input.oninput = () => {
    showFigures();
    clearTimeout(timer);
    timer = setTimeout(settle, SETTLE_MILLISECONDS);
  };
  showFigures();
  return el("div.slider", {}, el("div.row", {}, "Fewer codes", input, "More codes"), figures);
}

function figuresAt(model, offset) {
  const setting = model.slider.find((step) => step.logit_offset === offset);
  if (!setting) return `Offset ${offset}`;
  const notes = count(model.held_out_notes, "held-out note");
  return `On ${notes}: precision ${percent(setting.precision)}, recall ${percent(setting.recall)}`;
}
