// Building elements and writing numbers. Users' text only ever goes in as text.

export const $ = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function shape(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

export function button(onclick, properties, ...children) {
  return element("button", { type: "button", onclick, ...properties }, ...children);
}

export function setPressed(control, pressed) {
  control.setAttribute("aria-pressed", Boolean(pressed));
}

export const count = (number) => number.toLocaleString("en");
export const isMissing = (value) => value == null || value === "" || Number.isNaN(value);
export const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

export function format(value, digits = 3) {
  if (isMissing(value)) return "–";
  if (typeof value === "string") return value;
  const isWhole = Number.isInteger(value) || Math.abs(value) >= 10 ** (digits - 1);
  return isWhole ? value.toFixed(0) : value.toPrecision(digits);
}

/** Show a message over the picture, or with no text take it away. */
export function say(text = "") {
  Object.assign($("message"), { textContent: text, hidden: !text });
}
