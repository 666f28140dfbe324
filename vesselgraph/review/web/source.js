// Where the data comes from: the review's server, or files beside the report.

import { $, element } from "dom.js";

const data = JSON.parse($("cohort-data").textContent);
export const { columns, listing } = data;
export const served = "served" in document.body.dataset;
export const size = listing.image.length;

const loadedColumns = new Map();

/** The values of a column, by row: text, or numbers with NaN for none. */
export async function loadColumn(name) {
  if (!loadedColumns.has(name)) {
    const values = await readColumn(columns.findIndex((column) => column.name === name));
    loadedColumns.set(name, typeof values === "string" ? decodeNumbers(values) : values);
  }
  return loadedColumns.get(name);
}

function readColumn(number) {
  if (served) return request(`columns/${number}`);
  const embedded = $(`column-${number}`);
  if (embedded) return JSON.parse(embedded.textContent);
  return loadScript(`${data.columns_folder}/${number}.js`);
}

function decodeNumbers(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Float64Array(bytes.buffer);
}

/** One row's `drawing`, and the addresses of its reduced `preview` and its whole `photograph`. */
export async function loadImage(row) {
  if (served) return takeIn(row, await request(`images/${row}`));
  const name = listing.name[row].split("/").map(encodeURIComponent).join("/");
  const drawing = inPixels(await loadScript(`${data.layers}/${name}.js`));
  return { row, drawing, preview: drawing.has_photograph && `${data.layers}/${name}.jpg` };
}

/** Resolves, once the decision is on disk, with the image as it now is. */
export async function sendDecision(image, decision) {
  const body = JSON.stringify({ revision: image.revision, ...decision });
  const options = { method: "POST", headers: { "Content-Type": "application/json" }, body };
  return takeIn(image.row, await request(`images/${image.row}`, options));
}

function takeIn(row, image) {
  for (const [name, value] of Object.entries(image.listed)) listing[name][row] = value;
  for (const [name, values] of loadedColumns) {
    if (name in image.cells) values[row] = image.cells[name] ?? Number.NaN;
  }
  const preview = image.drawing.has_photograph && `images/${row}/preview`;
  const photograph = preview && `images/${row}/photograph`;
  return { ...image, drawing: inPixels(image.drawing), row, preview, photograph };
}

function inPixels(drawing) {
  const scaled = (line) => line.map((steps) => steps / drawing.steps_per_px);
  drawing.segments.line = drawing.segments.line.map(scaled);
  for (const vessel of drawing.ratio_vessels) vessel.line = scaled(vessel.line);
  return drawing;
}

async function request(address, options) {
  const response = await fetch(address, options).catch(() => {
    throw new Error("The review has stopped. Start it again, and open its new address.");
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

function loadScript(src) {
  return new Promise((deliver, reject) => {
    const script = element("script", { src, deliver });
    script.onload = () => script.remove();
    script.onerror = () => reject(new Error(`The report needs ${src} beside it.`));
    document.head.append(script);
  });
}
