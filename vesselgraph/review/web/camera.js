// Which part of the picture is seen. Places are {row, col}, in the photograph's own pixels.

import { $, clamp, say, shape } from "dom.js";

const CLOSEST = 16; // screen pixels for each of the photograph's
const PIXELS_SHOW_FROM = 3;

let extent = [1, 1];
let centre = { row: 0, col: 0 };
let isFitted = true;
let whole = null; // the whole photograph, until it is asked for: its address, and the preview's scale
export let scale = 1;

const frame = () => $("viewer").getBoundingClientRect();
const fittingScale = () => Math.min(frame().height / extent[0], frame().width / extent[1]);

/** Show another photograph: first the `preview`, an image element that has loaded. */
export function showPhotograph(imageShape, preview, wholeAddress) {
  extent = imageShape;
  $("photographs").replaceChildren();
  if (preview) addPhotograph(preview.src);
  whole = preview && wholeAddress && { address: wholeAddress, scale: preview.width / extent[1] };
  fit();
}

function addPhotograph(href) {
  const [height, width] = extent;
  const place = { x: -0.5, y: -0.5, width, height, preserveAspectRatio: "none" };
  return $("photographs").appendChild(shape("image", { href, ...place }));
}

export function fit() {
  look({ row: (extent[0] - 1) / 2, col: (extent[1] - 1) / 2 }, fittingScale());
}

export function lookAround(place, radius) {
  look(place, Math.min(frame().width, frame().height) / (2 * radius));
}

/** Zoom about a place, which stays where it is on the screen. */
export function zoom(factor, about = centre) {
  const ratio = scale / clampScale(scale * factor);
  const toward = (axis) => about[axis] + (centre[axis] - about[axis]) * ratio;
  look({ row: toward("row"), col: toward("col") }, scale / ratio);
}

/** Move the view by screen pixels. */
export function pan(down, right) {
  look({ row: centre.row + down / scale, col: centre.col + right / scale }, scale);
}

export function bringIntoView(place) {
  const { x, y } = toScreen(place);
  const isCentral = (at, length) => at > 0.1 * length && at < 0.9 * length;
  const isSeen = isCentral(x, frame().width) && isCentral(y, frame().height);
  if (!isFitted && !isSeen) look(place, scale);
}

export const middle = () => ({ ...centre });

export function placeOf(event) {
  const { left, top, width, height } = frame();
  return {
    row: centre.row + (event.clientY - top - height / 2) / scale,
    col: centre.col + (event.clientX - left - width / 2) / scale,
  };
}

export function toScreen({ row, col }) {
  const { width, height } = frame();
  return { x: (col - centre.col) * scale + width / 2, y: (row - centre.row) * scale + height / 2 };
}

const clampScale = (wanted) => clamp(wanted, fittingScale(), Math.max(CLOSEST, fittingScale()));

function look(place, wantedScale) {
  scale = clampScale(wantedScale);
  isFitted = scale === fittingScale();
  centre = { row: clamp(place.row, 0, extent[0]), col: clamp(place.col, 0, extent[1]) };
  const [width, height] = [frame().width / scale, frame().height / scale];
  const box = [centre.col - width / 2, centre.row - height / 2, width, height].join(" ");
  for (const id of ["picture", "overlay"]) $(id).setAttribute("viewBox", box);
  $("picture").classList.toggle("close", scale >= PIXELS_SHOW_FROM && !isFitted);
  $("zoom").textContent = `${Math.round(100 * scale)}%`;
  if (whole && !isFitted && scale * devicePixelRatio > whole.scale) {
    addPhotograph(whole.address).onerror = (event) => {
      event.target.remove();
      say("The photograph has moved or changed, so this is a reduced copy.");
    };
    whole = null;
  }
}

new ResizeObserver(() => (isFitted ? fit() : look(centre, scale))).observe($("viewer"));
