// The name, the verdict and the numbers of the image that is shown.

import { state } from "address.js";
import { $, element, format } from "dom.js";
import { titleOf } from "list.js";
import { columns, listing } from "source.js";

const definitions = new Map(columns.map(({ name, definition }) => [name, definition]));
const numeric = new Set(columns.filter(({ unit }) => unit !== "text").map(({ name }) => name));

/** `row` is undefined if nothing is listed, and `drawing` if the row has no graph. */
export function showPanel(row, drawing) {
  const title = row === undefined ? "" : titleOf(row);
  $("name").replaceChildren(element("bdi", { title }, title));
  const verdict = listing.review[row] ?? (listing.outcome[row] === "failed" ? "failed" : "");
  Object.assign($("verdict"), { textContent: verdict, className: `badge ${verdict}` });
  $("reason").textContent = listing.reason[row] ?? "";
  $("numbers").replaceChildren(...(drawing ? numberLines(drawing) : []));
  const notes = drawing ? notesOf(row, drawing) : [];
  $("notes").replaceChildren(...notes.map((note) => element("li", {}, note)));
  $("ratio-title").textContent = drawing?.ratio ? `Vessels of ${drawing.ratio}` : "No AVR vessels";
}

function namesShown({ values }) {
  const unit = values.um_per_px ? "um" : "px";
  const names = ["avr", "avr_arcades", `crae_${unit}`, `crve_${unit}`];
  names.push("tortuosity_artery", "tortuosity_vein", "doubt", state.column);
  return [...new Set(names)].filter((name) => numeric.has(name));
}

function numberLines(drawing) {
  const { values, automatic } = drawing;
  const heads = automatic ? ["", "automatic", "corrected"] : ["", "automatic"];
  const head = heads.map((text) => element("th", { className: "quiet" }, text));
  const lines = namesShown(drawing).map((name) => {
    const texts = (automatic ? [automatic, values] : [values]).map((of) => format(of[name]));
    const cells = texts.map((text) => element("td", {}, text));
    cells.at(-1).classList.toggle("changed", texts[0] !== texts.at(-1));
    const title = drawing.reasons[name] ?? definitions.get(name);
    const line = element("tr", { title }, element("td", {}, name), ...cells);
    line.dataset.name = name;
    return line;
  });
  return [element("tr", {}, ...head), ...lines];
}

function notesOf(row, { reasons, doubts }) {
  const missing = [...new Set(["avr", state.column])].filter((name) => name in reasons);
  const notes = missing.map((name) => `No ${name}: ${reasons[name]}.`);
  const low = ({ name, value, good }) =>
    `${name.replaceAll("_", " ")} ${format(value, 2)} (good from ${good})`;
  if (doubts.length) notes.push(`Doubtful: ${doubts.map(low).join(", ")}.`);
  if (listing.review[row] === "outdated") notes.push("The input has changed since its review.");
  return notes;
}
