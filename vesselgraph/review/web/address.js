// The page's state lives in its address, so that reload, back and a shared link all work.

const DEFAULTS = {
  image: "",
  group: "all",
  cause: "",
  search: "",
  column: "doubt",
  order: "down",
  bar: "", // the number of a bar of the column's chart
  off: "", // the layers that are switched off
  red_free: "",
};
// Browsers refuse to rewrite an address as often as a held key repeats.
const WRITE_DELAY_MS = 50;

export const state = {};
let pendingWrite;

export function readAddress() {
  clearTimeout(pendingWrite);
  const given = new URLSearchParams(location.hash.slice(1));
  for (const [name, value] of Object.entries(DEFAULTS)) state[name] = given.get(name) ?? value;
}

/** Leave a place that the back button returns to. */
export function markPlace() {
  history.replaceState(null, "", address());
  history.pushState(null, "", address());
}

export function writeAddress() {
  clearTimeout(pendingWrite);
  pendingWrite = setTimeout(() => history.replaceState(null, "", address()), WRITE_DELAY_MS);
}

function address() {
  const changed = Object.entries(state).filter(([name, value]) => value !== DEFAULTS[name]);
  return `#${new URLSearchParams(changed)}`;
}
