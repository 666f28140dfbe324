// The graph over the photograph, and what in it is pointed at.

import * as camera from "camera.js";
import { $, format, shape } from "dom.js";

const LABELS = ["unknown", "vein", "artery"]; // from the bottom up
const REACH_PX = 12; // on the screen: how near the pointer must come
const ZONE_B_RADII = [2, 3];
const FOVEA_SIZE = 0.012; // of the picture's height
const TIP_OFFSET_PX = 16;

export const distance = (a, b) => Math.hypot(a.row - b.row, a.col - b.col);
export const isNear = (a, b) => distance(a, b) * camera.scale <= REACH_PX;
export const rimOf = (disc) => ({ row: disc.row, col: disc.col + disc.radius });
const placeAt = (line, point) => ({ row: line[2 * point], col: line[2 * point + 1] });
const dot = ({ row, col }) => [row, col, row, col]; // a line of no length, with round ends

function path(lines, className) {
  const moves = lines.map((line) => `M${line.map((_, at) => line[at % 2 ? at - 1 : at + 1])}`);
  return shape("path", { d: moves.join(""), class: className });
}

export function showGraph({ segments, junctions, ratio_vessels: inRatio }) {
  const ofLabel = (label) => segments.line.filter((_, id) => segments.label[id] === label);
  const ofKind = (kind) => junctions.place.filter((_, at) => junctions.kind[at] === kind);
  const dots = (kind) => ofKind(kind).map((place) => [...place, ...place]);
  const ratioLines = inRatio.map((vessel) => vessel.line);
  $("graph").replaceChildren(
    path(ratioLines, "ratio"),
    ...LABELS.map((label) => path(ofLabel(label), `${label} edge`)),
    ...LABELS.map((label) => path(ofLabel(label), label)),
    ...["root", "bifurcation", "crossing"].map((kind) => path(dots(kind), kind)),
  );
}

/** `held` names the landmark that is being moved. Without `handles` none can be. */
export function showLandmarks({ disc, fovea, shape: [height] }, { handles, held } = {}) {
  const parts = [];
  const circle = ({ row, col }, r, className) =>
    parts.push(shape("circle", { cx: col, cy: row, r, class: className }));
  const look = (name) => (held === name ? `${name} held` : name);
  if (disc) {
    circle(disc, disc.radius, look("disc"));
    for (const radii of ZONE_B_RADII) circle(disc, radii * disc.radius, "zones");
    if (handles) parts.push(path([dot(disc), dot(rimOf(disc))], `handle ${look("disc")}`));
  }
  if (fovea) {
    circle(fovea, FOVEA_SIZE * height, look("fovea"));
    if (handles) parts.push(path([dot(fovea)], `handle ${look("fovea")}`));
  }
  $("landmarks").replaceChildren(...parts);
}

// A target is {segment, place} or {junction, place}, where `junction` indexes `drawing.junctions`.

export function segmentNear({ segments }, place, isShown) {
  let nearest = { gap: REACH_PX / camera.scale };
  for (const [segment, line] of segments.line.entries()) {
    if (!isShown(segments.label[segment])) continue;
    for (let point = 1; point < line.length / 2; point++) {
      const gap = gapToStretch(place, placeAt(line, point - 1), placeAt(line, point));
      if (gap < nearest.gap) nearest = { gap, segment };
    }
  }
  return "segment" in nearest ? { segment: nearest.segment, place } : null;
}

function gapToStretch(place, start, end) {
  const [down, across] = [end.row - start.row, end.col - start.col];
  const along = (place.row - start.row) * down + (place.col - start.col) * across;
  const share = Math.max(0, Math.min(along / (down ** 2 + across ** 2) || 0, 1));
  return distance(place, { row: start.row + share * down, col: start.col + share * across });
}

/** The forks and crossings, the nearest to a place first. */
export function junctionsAround({ junctions }, place) {
  return junctions.place
    .map(([row, col], junction) => ({ junction, place: { row, col } }))
    .filter(({ junction }) => junctions.kind[junction] !== "root")
    .sort((a, b) => distance(a.place, place) - distance(b.place, place));
}

/** A place near the middle of a line, and at neither of its ends. */
function halfway(line) {
  const point = Math.floor(line.length / 4);
  const [a, b] = [placeAt(line, Math.max(point - 1, 0)), placeAt(line, point)];
  return { row: (a.row + b.row) / 2, col: (a.col + b.col) / 2 };
}

/** Every segment: those of the AVR as they go round the disc, and then the widest first. */
export function segmentsInTurn({ segments, disc, ratio_vessels: inRatio }) {
  const bearing = ({ place }) => Math.atan2(place.row - disc.row, place.col - disc.col);
  const first = inRatio.map(({ segment, line }) => ({ segment, place: halfway(line) }));
  const others = segments.line
    .map((line, segment) => ({ segment, place: halfway(line) }))
    .filter(({ segment }) => !first.some((target) => target.segment === segment))
    .sort((a, b) => segments.width[b.segment] - segments.width[a.segment]);
  return [...first.sort((a, b) => bearing(a) - bearing(b)), ...others];
}

/** Mark a target and the segments that a click would reach, and say what it is. */
export function showTarget(drawing, target, reached = []) {
  $("tip").hidden = !target;
  $("viewer").classList.toggle("pointing", Boolean(target));
  if (!target) return $("marked").replaceChildren();
  const lines = reached.map((segment) => drawing.segments.line[segment]);
  $("marked").replaceChildren(path(lines, "reached"), path([dot(target.place)], "pointed"));
  $("tip").textContent = describe(drawing, target);
  const { x, y } = camera.toScreen(target.place);
  const beside = (at, length, room) =>
    `${at + TIP_OFFSET_PX + length < room ? at + TIP_OFFSET_PX : at - TIP_OFFSET_PX - length}px`;
  $("tip").style.left = beside(x, $("tip").offsetWidth, $("viewer").clientWidth);
  $("tip").style.top = beside(y, $("tip").offsetHeight, $("viewer").clientHeight);
}

function describe({ segments, junctions, values }, { segment, junction }) {
  if (segment === undefined) return `${junctions.kind[junction]}, node ${junctions.node[junction]}`;
  const width = segments.width[segment];
  const microns = values.um_per_px ? ` (${format(width * values.um_per_px)} µm)` : "";
  return [
    `${segments.label[segment]}, confidence ${segments.confidence[segment].toFixed(2)}`,
    `${width.toFixed(1)} px wide${microns}`,
    `segment ${segment} of tree ${segments.tree[segment]}`,
  ].join("\n");
}
