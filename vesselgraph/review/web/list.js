// The list of inputs: which are in it, in what order, and the page of it that is drawn.

import { state } from "address.js";
import { binsOf, markBar, showChart } from "chart.js";
import { $, button, count, element, format, isMissing } from "dom.js";
import { causeOf, GROUPS } from "groups.js";
import { columns, listing, loadColumn } from "source.js";

export const PAGE_ROWS = 50;
const MARKS = { accepted: "✓", corrected: "✎", excluded: "✕", outdated: "!", failed: "⚠" };
const compareText = new Intl.Collator("en", { numeric: true }).compare;

/** The rows that pass the filters, in order. A verdict does not move them under the grader. */
export let rows = [];
let values = [];
let bins;

export const titleOf = (row) =>
  listing.id[row] ? `${listing.image[row]} · ${listing.id[row]}` : listing.image[row];
/** What names a row in the address. It holds when the cohort grows. */
export const keyOf = (row) => listing.name[row] ?? `${titleOf(row)}!`;

export function offerColumns() {
  const groups = new Map();
  for (const { name, group, definition } of columns) {
    if (!groups.has(group)) groups.set(group, element("optgroup", { label: group }));
    groups.get(group).append(element("option", { title: definition }, name));
  }
  $("column").append(...groups.values());
}

export async function makeList(go) {
  if (!columns.some((column) => column.name === state.column)) state.column = "doubt";
  const name = state.column;
  const loaded = await loadColumn(name);
  if (name !== state.column) return; // another was chosen meanwhile
  values = loaded;
  bins = binsOf(values);
  rows = [...listing.image.keys()].filter(rowFilter()).sort(rowOrder());
  showChart(values, bins, go);
  showControls(go);
}

/** After a decision. A bar that has been chosen keeps its edges. */
export function refreshChart(go) {
  if (!state.bar) bins = binsOf(values);
  showChart(values, bins, go);
}

function rowFilter() {
  const group = GROUPS[state.group] ?? GROUPS.all;
  const text = state.search.trim().toLowerCase();
  const words = (row) => `${titleOf(row)} ${listing.note[row] ?? ""}`.toLowerCase();
  return (row) =>
    group.has(row) &&
    (!state.cause || causeOf(row) === state.cause) &&
    (!state.bar || bins.barOf(values[row]) === Number(state.bar)) &&
    (!text || words(row).includes(text));
}

function rowOrder() {
  const sign = state.order === "up" ? 1 : -1;
  const compare = Array.isArray(values) ? compareText : (a, b) => a - b;
  return (first, second) => {
    const [a, b] = [values[first], values[second]];
    if (isMissing(a) || isMissing(b)) return Number(isMissing(a)) - Number(isMissing(b));
    return sign * compare(a, b);
  };
}

function showControls(go) {
  if ($("search").value !== state.search) $("search").value = state.search;
  $("column").value = state.column;
  $("column").title = columns.find((column) => column.name === state.column).definition;
  $("order").textContent = state.order === "up" ? "Low first" : "High first";
  const filters = {
    cause: state.cause,
    bar: state.bar && `${state.column}: ${bins.titles[state.bar] ?? "none"}`,
  };
  const clear = (name) => button(() => go({ [name]: "" }), { name }, `✕ ${filters[name]}`);
  const active = Object.keys(filters).filter((name) => filters[name]);
  $("filters").replaceChildren(...active.map(clear));
}

/** Draw only the page of the list that holds `chosen`, however large the cohort is. */
export function showPage(chosen, go) {
  const at = Math.max(rows.indexOf(chosen), 0);
  const start = at - (at % PAGE_ROWS);
  const page = rows.slice(start, start + PAGE_ROWS);
  $("rows").replaceChildren(...page.map((row) => line(row, row === chosen, go)));
  $("rows").querySelector("[aria-current=true]")?.scrollIntoView({ block: "nearest" });
  const span = `${count(start + 1)}–${count(start + page.length)} of ${count(rows.length)}`;
  $("range").textContent = page.length ? span : "Nothing matches";
  $("previous").disabled = start === 0;
  $("next").disabled = start + PAGE_ROWS >= rows.length;
  markBar(bins.barOf(values[chosen]));
}

function line(row, isChosen, go) {
  const mark = listing.review[row] ?? listing.outcome[row];
  const item = element(
    "li",
    { title: listing.note[row] ?? "", onclick: () => go({ image: keyOf(row) }) },
    element("span", { className: `mark ${mark}` }, MARKS[mark] ?? ""),
    element("span", { className: "path" }, element("bdi", {}, titleOf(row))),
    element("span", { className: "value" }, state.column === "image" ? "" : format(values[row])),
  );
  item.setAttribute("aria-current", isChosen);
  return item;
}
