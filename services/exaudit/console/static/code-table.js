// Each code's precision and recall on held-out notes, as a table to sort and search.

import { button, el, field, fill, quiet } from "./dom.js";
import { count, number, percent } from "./format.js";

const ROWS_AT_ONCE = 100;
const collator = new Intl.Collator("en");

/** A column is first sorted in its `direction`, which puts on top what most needs a look. */
const COLUMNS = [
  { title: "Code", direction: 1, isText: true, key: (code) => code.label, cell: labelOf },
  { title: "Description", direction: 1, isText: true, key: (code) => code.description || null },
  { title: "Training notes", direction: -1, key: (code) => code.training_frequency },
  { title: "Held-out notes", direction: -1, key: (code) => code.held_out.coded },
  { title: "Errors", direction: -1, key: ({ held_out }) => held_out.coded + held_out.suggested - 2 * held_out.right },
  shareColumn("Precision", "precision", "suggested"),
  shareColumn("Recall", "recall", "coded"),
];
const FIRST_SORTED_BY = COLUMNS.find((column) => column.title === "Errors");

export function codeTable({ labels, held_out_notes, fewest_cases, weak_below }) {
  const filter = el("input", { type: "search", placeholder: "E119, or diabetes", oninput: showFromTheTop });
  const onlyWeak = el("input", { type: "checkbox", onchange: showFromTheTop });
  const tally = el("span.quiet", { role: "status" });
  const more = button("Show more codes", showMore);
  const headings = COLUMNS.map(heading);
  const body = el("tbody");
  let sortedBy = FIRST_SORTED_BY;
  let direction = sortedBy.direction;
  let mostRows;

  function heading(column) {
    function sort() {
      direction = column === sortedBy ? -direction : column.direction;
      sortedBy = column;
      showFromTheTop();
    }
    return el(column.isText ? "th" : "th.number", { scope: "col" }, button(column.title, sort));
  }

  function showFromTheTop() {
    mostRows = ROWS_AT_ONCE;
    show();
  }

  function showMore() {
    mostRows += ROWS_AT_ONCE;
    show();
  }

  function show() {
    const found = labels.filter((code) => matches(code, filter.value) && (code.held_out.is_weak || !onlyWeak.checked));
    const shown = found.sort(comparing(sortedBy, direction)).slice(0, mostRows);
    fill(body, shown.map(row));
    fill(tally, found.length ? `${number(shown.length)} of ${count(labels.length, "code")}` : "No code matches.");
    more.hidden = shown.length === found.length;
    headings.forEach((cell, position) => {
      const order = direction > 0 ? "ascending" : "descending";
      cell.ariaSort = COLUMNS[position] === sortedBy ? order : null;
    });
  }

  showFromTheTop();
  return [
    quiet(
      `On the index's ${count(held_out_notes, "held-out note")}. Precision is the share of a code's suggestions that `,
      "were right, and recall the share of its notes in which it was found. ",
      `Neither is given for fewer than ${fewest_cases}. A code is weak if either is under ${percent(weak_below)}.`,
    ),
    el("div.row", {}, field("Filter", filter), el("label", {}, onlyWeak, " Only weak codes"), tally),
    el("table.code-figures", {}, el("thead", {}, el("tr", {}, headings)), body),
    el("p", {}, more),
  ];
}

function shareColumn(title, share, total) {
  function cell({ held_out }) {
    if (!held_out[total]) return el("span.quiet", {}, `never ${total}`);
    const figure = held_out[share] === null ? el("span.quiet", {}, "too few") : el("b", {}, percent(held_out[share]));
    return [figure, " ", el("span.counts", {}, `${number(held_out.right)} of ${number(held_out[total])}`)];
  }
  return { title, direction: 1, key: (code) => code.held_out[share], cell };
}

function labelOf(code) {
  return [el("b", {}, code.label), " ", code.held_out.is_weak && el("span.tag.weak-code", {}, "weak")];
}

function row(code) {
  function cell(column) {
    if (column.cell) return el(column.isText ? "td" : "td.number", {}, column.cell(code));
    return column.isText ? el("td", {}, column.key(code)) : el("td.number", {}, number(column.key(code)));
  }
  return el("tr", {}, COLUMNS.map(cell));
}

/** Say whether each typed word is in the code, with or without its dot, or in its description. */
function matches(code, typed) {
  const plain = (text) => text.toLowerCase().normalize("NFD").replaceAll(/[.\p{M}]/gu, "");
  const searched = plain(`${code.label} ${code.description}`);
  return plain(typed)
    .split(/\s+/)
    .every((word) => searched.includes(word));
}

/** Compare codes by a column. Those that have no value there come last, in either direction. */
function comparing(column, direction) {
  return (first, second) => {
    const [one, other] = [column.key(first), column.key(second)];
    if (one === null || other === null) return (one === null) - (other === null);
    return direction * (column.isText ? collator.compare(one, other) : one - other);
  };
}
