// Converting between the browser's ranges and offsets into the text of an element.

/** Return the selected part of `place` as `{ start, end }`, less the white space around it, or null if none is. */
export function selectedSpan(place) {
  const selection = getSelection();
  if (selection.isCollapsed || !selection.getRangeAt(0).intersectsNode(place)) return null;
  const range = selection.getRangeAt(0);
  const start = offsetOf(place, range.startContainer, range.startOffset);
  const end = offsetOf(place, range.endContainer, range.endOffset);
  const selected = place.textContent.slice(start, end);
  if (!selected.trim()) return null;
  return { start: end - selected.trimStart().length, end: start + selected.trimEnd().length };
}

export function select(range) {
  getSelection().setBaseAndExtent(range.startContainer, range.startOffset, range.endContainer, range.endOffset);
}

/** Return the range between two offsets into the text of `place`. */
export function rangeOf(place, start, end) {
  const range = new Range();
  range.selectNodeContents(place);
  const walker = document.createTreeWalker(place, NodeFilter.SHOW_TEXT);
  let passed = 0;
  while (passed < end && walker.nextNode()) {
    const node = walker.currentNode;
    const next = passed + node.length;
    if (passed <= start && start < next) range.setStart(node, start - passed);
    if (end <= next) range.setEnd(node, end - passed);
    passed = next;
  }
  return range;
}

/** A selection may begin or end outside `place`, and then counts from its edge. */
function offsetOf(place, node, offset) {
  const before = new Range();
  before.selectNodeContents(place);
  const side = before.comparePoint(node, offset);
  if (side < 0) return 0;
  if (side === 0) before.setEnd(node, offset);
  return before.toString().length;
}
