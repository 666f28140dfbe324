// Joins the parts: every control changes the state, and the page is drawn from the state.

import { markPlace, readAddress, state, writeAddress } from "address.js";
import * as camera from "camera.js";
import { $, clamp, say } from "dom.js";
import { keysOfHeld, startEditor } from "editor.js";
import { showCauses, showGroups } from "groups.js";
import { keyOf, makeList, offerColumns, PAGE_ROWS, refreshChart, rows, showPage } from "list.js";
import { listing, served } from "source.js";
import { aimAt, aimAtNext, showLayers, showRow, toggleLines, zoomToDisc } from "viewer.js";

const OF_THE_LIST = ["group", "cause", "search", "column", "order", "bar"];
const ZOOM_STEP = 1.5;
const PAN_STEP_PX = 80;

const rowsByKey = new Map(listing.image.map((_, row) => [keyOf(row), row]));
let chosen;

/** Change the state, and leave a place for the back button. */
function go(changes) {
  markPlace();
  change(changes);
}

/** A list that is made anew starts at its top. */
function change(changes) {
  const isNewList = OF_THE_LIST.some((name) => name in changes);
  Object.assign(state, isNewList ? { image: "" } : {}, changes);
  draw(isNewList);
}

async function draw(isNewList) {
  showLayers();
  if (isNewList) {
    showGroups(go);
    await makeList(go).catch((error) => say(error.message));
  }
  chosen = rowsByKey.get(state.image) ?? rows[0];
  state.image = chosen === undefined ? "" : keyOf(chosen);
  writeAddress();
  showPage(chosen, go);
  showRow(chosen);
}

function step(by) {
  const at = rows.indexOf(chosen);
  if (rows.length) change({ image: keyOf(rows[clamp(at + by, 0, rows.length - 1)]) });
  if (by === 1 && at === rows.length - 1) say("This is the last image of the list.");
}

function turnPage(pages) {
  const page = Math.floor(Math.max(rows.indexOf(chosen), 0) / PAGE_ROWS) + pages;
  go({ image: keyOf(rows[page * PAGE_ROWS]) });
}

function refresh() {
  refreshChart(go);
  showGroups(go);
  showPage(chosen, go);
}

function switchLayers() {
  const off = [...$("layers").querySelectorAll("input:not(:checked)")];
  change({ off: off.map((box) => box.name).join(" ") });
}

/** The note about a vessel follows it across the screen. */
const moving = (move) => () => {
  move();
  aimAt();
};

$("search").oninput = () => change({ search: $("search").value });
$("column").onchange = () => go({ column: $("column").value, bar: "" });
$("order").onclick = () => go({ order: state.order === "up" ? "down" : "up" });
$("previous").onclick = () => turnPage(-1);
$("next").onclick = () => turnPage(1);
$("layers").onchange = switchLayers;
$("red-free").onclick = () => change({ red_free: state.red_free ? "" : "on" });
$("hide").onclick = toggleLines;
$("zoom-disc").onclick = moving(zoomToDisc);
$("zoom-fit").onclick = moving(camera.fit);
$("open-summary").onclick = () => showCauses(go);
$("open-keys").onclick = () => $("keys").showModal();

const KEYS = {
  ArrowDown: () => step(1),
  ArrowUp: () => step(-1),
  j: () => step(1),
  k: () => step(-1),
  ArrowRight: () => aimAtNext(1),
  ArrowLeft: () => aimAtNext(-1),
  Escape: () => aimAt(null),
  "Shift+ArrowDown": moving(() => camera.pan(PAN_STEP_PX, 0)),
  "Shift+ArrowUp": moving(() => camera.pan(-PAN_STEP_PX, 0)),
  "Shift+ArrowRight": moving(() => camera.pan(0, PAN_STEP_PX)),
  "Shift+ArrowLeft": moving(() => camera.pan(0, -PAN_STEP_PX)),
  "+": moving(() => camera.zoom(ZOOM_STEP)),
  "=": moving(() => camera.zoom(ZOOM_STEP)),
  "-": moving(() => camera.zoom(1 / ZOOM_STEP)),
  0: $("zoom-fit").onclick,
  z: $("zoom-disc").onclick,
  r: $("red-free").onclick,
  h: toggleLines,
  "/": () => $("search").select(),
  "?": $("open-keys").onclick,
  ...(served ? startEditor({ refresh, step }) : {}),
};

/** Shift is left out where it only makes the character, as in "?". */
function nameOf({ key, ctrlKey, metaKey, shiftKey }) {
  const control = ctrlKey || metaKey ? "Ctrl+" : "";
  const shift = shiftKey && (control || key.length > 1) ? "Shift+" : "";
  return control + shift + (key.length === 1 ? key.toLowerCase() : key);
}

document.onkeydown = (event) => {
  if (event.altKey || document.querySelector("dialog[open]")) return;
  if (event.target.matches("#search, select")) {
    if (event.key === "Enter" || event.key === "Escape") event.target.blur();
    return;
  }
  if (event.key === "Enter" && event.target.matches("button")) return;
  const action = keysOfHeld()[nameOf(event)] ?? KEYS[nameOf(event)];
  if (!action) return;
  event.preventDefault();
  // A held key must not accept images that nobody has looked at.
  if (!(event.repeat && ["a", "Enter"].includes(nameOf(event)))) action();
};

// A control that was used with the pointer, or that opened a dialog, hands the keys back.
document.onclick = (event) => event.detail && event.target.closest("button")?.blur();
$("column").addEventListener("change", () => $("column").matches(":hover") && $("column").blur());
for (const dialog of document.querySelectorAll("dialog")) {
  dialog.onclose = () => document.activeElement.blur();
}

window.onpopstate = () => {
  readAddress();
  draw(true);
};
offerColumns();
readAddress();
draw(true);
