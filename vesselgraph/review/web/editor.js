// Corrections and verdicts. Each goes to the server, and is shown only once that has stored it.

import * as camera from "camera.js";
import { $, say, setPressed } from "dom.js";
import { distance, isNear, rimOf, showLandmarks } from "overlay.js";
import { loadImage, sendDecision } from "source.js";
import { aimAt, areLinesHidden, image, showImage, target, tool } from "viewer.js";

const TOOLS = ["swap", "artery", "vein", "unknown", "remove", "junction"];
const REACHES = ["segment", "subtree", "tree"];
const NUDGE_PX = 2; // on the screen
const RESIZE = 1.02;
const NEW_DISC_RADIUS = 0.06; // of the picture's height
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

const chosen = { tool: "swap", reach: "subtree" };
let held = null; // the landmark that is being moved: {name, place}
let isSaving = false;
let list;

/** `list.refresh()` draws the list again, and `list.step(1)` goes on. Returns the keys' actions. */
export function startEditor(cohortList) {
  list = cohortList;
  const aimsAtJunctions = () => chosen.tool === "junction";
  Object.assign(tool, { handles: true, aimsAtJunctions, reach, grab, click, refresh });
  for (const control of document.querySelectorAll("[data-tool], [data-reach]")) {
    control.onclick = () => choose({ ...control.dataset });
  }
  for (const control of document.querySelectorAll("[data-landmark]")) {
    control.onclick = () => pickUp(control.dataset.landmark);
  }
  $("accept").onclick = () => judge("accepted");
  $("exclude").onclick = askWhy;
  $("undo").onclick = () => send({ action: "undo" });
  $("redo").onclick = () => send({ action: "redo" });
  $("exclusion").onsubmit = ({ submitter }) =>
    judge("excluded", submitter.value === "typed" ? $("why").value : submitter.value);
  const nextReach = () => REACHES[(REACHES.indexOf(chosen.reach) + 1) % REACHES.length];
  return {
    ...Object.fromEntries(TOOLS.map((name, at) => [at + 1, () => choose({ tool: name })])),
    s: () => choose({ reach: nextReach() }),
    a: () => $("accept").click(),
    x: () => $("exclude").click(),
    u: () => send({ action: "judge", verdict: null }),
    d: () => pickUp("disc"),
    f: () => pickUp("fovea"),
    Enter: useTool,
    "Ctrl+z": () => $("undo").click(),
    "Ctrl+y": () => $("redo").click(),
    "Ctrl+Shift+z": () => $("redo").click(),
  };
}

/** While a landmark is held, these come before all other keys. */
export function keysOfHeld() {
  if (!held) return {};
  const nudge =
    ([down, right], times) =>
    () => {
      const step = (times * NUDGE_PX) / camera.scale;
      moveHeld({ row: held.place.row + down * step, col: held.place.col + right * step });
    };
  const resize = (factor) => () =>
    held.name === "disc" && moveHeld({ radius: held.place.radius * factor });
  const keys = { Enter: putDown, Escape: letGo, "[": resize(1 / RESIZE), "]": resize(RESIZE) };
  for (const [key, way] of Object.entries(ARROWS)) {
    Object.assign(keys, { [key]: nudge(way, 1), [`Shift+${key}`]: nudge(way, 10) });
  }
  return keys;
}

function choose(choice) {
  Object.assign(chosen, choice);
  letGo();
  aimAt(target && "junction" in target === tool.aimsAtJunctions() ? target : null);
}

function refresh() {
  if (!image) held = null;
  const choices = { ...chosen, landmark: held?.name };
  for (const [group, choice] of Object.entries(choices)) {
    for (const control of document.querySelectorAll(`[data-${group}]`)) {
      setPressed(control, control.dataset[group] === choice);
    }
  }
  $("undo").disabled = !image?.can_undo;
  $("redo").disabled = !image?.can_redo;
  for (const [id, verdict] of Object.entries({ accept: "accepted", exclude: "excluded" })) {
    $(id).disabled = !image;
    setPressed($(id), image?.verdict === verdict);
  }
}

/** Resolves with whether the decision was stored. Ids may change, so one is sent at a time. */
async function send(decision) {
  if (!image || isSaving) return false;
  const before = image;
  isSaving = true;
  say();
  try {
    showImage(await sendDecision(before, decision));
    return true;
  } catch (error) {
    say(`Not saved. ${error.message}`);
    showImage(await loadImage(before.row).catch(() => before));
    return false;
  } finally {
    isSaving = false;
    list.refresh();
  }
}

async function judge(verdict, reason = "") {
  const row = image?.row;
  if ((await send({ action: "judge", verdict, reason })) && image?.row === row) list.step(1);
}

function askWhy() {
  $("exclusion").showModal();
  $("why").select();
}

function reach(segment) {
  const { parent, tree } = image.drawing.segments;
  const isFed = (id) => id === segment || (parent[id] >= 0 && isFed(parent[id]));
  const isReached = {
    segment: (id) => id === segment,
    subtree: isFed,
    tree: (id) => tree[id] === tree[segment],
  };
  return [...tree.keys()].filter(isReached[chosen.reach]);
}

function click(place) {
  if (!held) return useTool();
  moveHeld(place);
  putDown();
}

function useTool() {
  if (!target) return;
  const { segments, junctions } = image.drawing;
  if (chosen.tool === "junction") {
    const name = junctions.kind[target.junction] === "crossing" ? "make_fork" : "make_crossing";
    return edit({ edit: name, node: junctions.node[target.junction] });
  }
  const reached = reach(target.segment);
  if (chosen.tool === "remove") return edit({ edit: "remove", ids: reached });
  const opposite = segments.label[target.segment] === "artery" ? "vein" : "artery";
  const label = chosen.tool === "swap" ? opposite : chosen.tool;
  return edit({ edit: "relabel", segments: reached, label });
}

const edit = (description) => send({ action: "edit", edit: description });

function grab(start) {
  if (!image || held || areLinesHidden()) return null;
  const { disc, fovea } = image.drawing;
  const handle = (name, changeFor) => ({
    move(place) {
      held ??= { name, place: image.drawing[name] };
      moveHeld(changeFor(place));
    },
    drop: putDown,
  });
  const shifted = (from) => (place) => ({
    row: from.row + place.row - start.row,
    col: from.col + place.col - start.col,
  });
  if (disc && isNear(start, disc)) return handle("disc", shifted(disc));
  if (disc && isNear(start, rimOf(disc))) {
    return handle("disc", (place) => ({ radius: distance(place, disc) }));
  }
  return fovea && isNear(start, fovea) ? handle("fovea", shifted(fovea)) : null;
}

/** A landmark that the graph lacks starts in the middle of the view. */
function pickUp(name) {
  if (!image || held?.name === name) return letGo();
  const size = name === "disc" ? { radius: NEW_DISC_RADIUS * image.drawing.shape[0] } : {};
  held = { name, place: image.drawing[name] ?? { ...camera.middle(), ...size } };
  moveHeld({});
  refresh();
  say(`Click where the ${name} is, or move it with the arrows and press Enter. Esc leaves it.`);
}

function moveHeld(change) {
  held.place = { ...held.place, ...change };
  showLandmarks({ ...image.drawing, [held.name]: held.place }, { handles: true, held: held.name });
}

function putDown() {
  if (!held) return;
  const { row, col, radius } = held.place;
  const description =
    held.name === "disc"
      ? { edit: "with_disc", disc: [row, col, radius] }
      : { edit: "with_fovea", fovea: [row, col] };
  if (isSaving) return letGo();
  held = null;
  edit(description);
}

function letGo() {
  held = null;
  say();
  if (image) showLandmarks(image.drawing, tool);
  refresh();
}
