// One image at a time: loading it, and looking around in it with the pointer or the keys.

import { state } from "address.js";
import * as camera from "camera.js";
import { $, say, setPressed } from "dom.js";
import * as overlay from "overlay.js";
import { showPanel } from "panel.js";
import { listing, loadImage } from "source.js";

const DRAG_FROM_PX = 4;
const WHEEL_PX_PER_DOUBLING = 300;
const WHEEL_PX_PER_LINE = 30;
const DISC_VIEW_RADII = 3.6;

/** The image that is shown; null while one loads, and for a row that has no graph. */
export let image = null;
export let target = null;
let wantedRow = null;
let turn = -1; // of the target, among those that the keys step through

/** How the pointer acts. The editor puts its own in place of these. */
export const tool = {
  handles: false,
  aimsAtJunctions: () => false,
  reach: (segment) => [segment],
  grab: () => null, // what a drag from a place moves: {move(place), drop()}
  click: () => {},
  refresh: () => {},
};

export async function showRow(row) {
  if (row === wantedRow) return image && showPanel(row, image.drawing);
  wantedRow = row;
  image = null;
  turn = -1;
  say();
  aimAt(null);
  tool.refresh();
  $("viewer").setAttribute("aria-busy", true);
  let loaded = null;
  let why = listing.note[row] ?? "Nothing matches.";
  try {
    if (listing.name[row]) loaded = await loadImage(row);
  } catch (error) {
    why = error.message;
  }
  const preview = loaded?.preview && (await loadPreview(loaded.preview));
  if (row !== wantedRow) return; // the grader has gone on
  Object.assign($("blank"), { textContent: why, hidden: Boolean(loaded) });
  camera.showPhotograph(loaded?.drawing.shape ?? [1, 1], preview, loaded?.photograph);
  if (loaded) {
    showImage(loaded);
  } else {
    for (const id of ["graph", "landmarks", "zoom"]) $(id).replaceChildren();
    showPanel(row);
  }
  $("viewer").setAttribute("aria-busy", false);
}

function loadPreview(src) {
  const preview = new Image();
  return new Promise((resolve) =>
    Object.assign(preview, { onload: () => resolve(preview), onerror: () => resolve(null), src }),
  );
}

/** Draw the image that is wanted, as it is now. The view stays where it is. */
export function showImage(newer) {
  if (newer.row !== wantedRow) return;
  image = newer;
  overlay.showGraph(image.drawing);
  overlay.showLandmarks(image.drawing, tool);
  showPanel(image.row, image.drawing);
  aimAt(target && targetNear(target.place));
  tool.refresh();
}

export function showLayers() {
  $("overlay").dataset.off = state.off;
  for (const box of $("layers").querySelectorAll("input")) box.checked = isShown(box.name);
  $("picture").classList.toggle("red-free", Boolean(state.red_free));
  setPressed($("red-free"), state.red_free);
}

const isShown = (layer) => !state.off.split(" ").includes(layer);
export const areLinesHidden = () => $("overlay").classList.contains("hidden");

export function toggleLines() {
  setPressed($("hide"), $("overlay").classList.toggle("hidden"));
  aimAt(null);
}

export function zoomToDisc() {
  const disc = image?.drawing.disc;
  if (disc) camera.lookAround(disc, DISC_VIEW_RADII * disc.radius);
}

export function aimAt(newTarget = target) {
  target = areLinesHidden() ? null : newTarget;
  const reached = target && "segment" in target ? tool.reach(target.segment) : [];
  overlay.showTarget(image?.drawing, target, reached);
}

export function aimAtNext(step) {
  if (!image) return;
  const { drawing } = image;
  const targets = tool.aimsAtJunctions()
    ? overlay.junctionsAround(drawing, drawing.disc ?? { row: 0, col: 0 })
    : overlay.segmentsInTurn(drawing);
  if (!targets.length) return;
  turn = Math.max(turn + step, 0) % targets.length;
  camera.bringIntoView(targets[turn].place);
  aimAt(targets[turn]);
}

function targetNear(place) {
  if (!image) return null;
  if (!tool.aimsAtJunctions()) return overlay.segmentNear(image.drawing, place, isShown);
  const [nearest] = overlay.junctionsAround(image.drawing, place);
  return nearest && overlay.isNear(nearest.place, place) ? nearest : null;
}

let press = null;

$("viewer").onpointerdown = (event) => {
  if (event.button !== 0 || event.target.closest("button")) return;
  press = { last: event, isDrag: false, grabbed: tool.grab(camera.placeOf(event)) };
  $("viewer").setPointerCapture(event.pointerId);
};

$("viewer").onpointermove = (event) => {
  if (!press) {
    const place = camera.placeOf(event);
    return aimAt(tool.grab(place) ? null : targetNear(place));
  }
  const [down, right] = [event.clientY - press.last.clientY, event.clientX - press.last.clientX];
  press.isDrag ||= Math.hypot(down, right) >= DRAG_FROM_PX;
  if (!press.isDrag) return;
  press.last = event;
  aimAt(null);
  if (press.grabbed) press.grabbed.move(camera.placeOf(event));
  else camera.pan(-down, -right);
};

$("viewer").onpointerup = (event) => {
  if (press?.isDrag) {
    press.grabbed?.drop();
  } else if (press && !press.grabbed) {
    aimAt(targetNear(camera.placeOf(event)));
    tool.click(camera.placeOf(event));
  }
  press = null;
};

$("viewer").onpointercancel = () => {
  press = null;
};

$("viewer").onpointerleave = () => aimAt(null);

$("viewer").onwheel = (event) => {
  event.preventDefault();
  const pixels = event.deltaY * (event.deltaMode ? WHEEL_PX_PER_LINE : 1);
  camera.zoom(2 ** (-pixels / WHEEL_PX_PER_DOUBLING), camera.placeOf(event));
  aimAt(null);
};
