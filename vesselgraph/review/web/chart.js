// The distribution of the chosen column. Each bar leads to its images.

import { state } from "address.js";
import { $, button, count, element, format, isMissing, setPressed } from "dom.js";

const BARS = 30;
const LOWEST_BAR = 0.06; // a lone outlier is what a grader looks for, so no bar is too low to see

/** The bars of a column: their `titles`, which one a value is in, and the words below them. */
export function binsOf(values) {
  if (Array.isArray(values)) return binsOfText(values);
  const sorted = values.filter(Number.isFinite).sort();
  if (!sorted.length) return { titles: [], barOf: () => -1, axis: ["No image has a value."] };
  const [low, high] = [sorted[0], sorted.at(-1)];
  if (low === high) {
    const axis = [`n = ${count(sorted.length)}, always ${format(low)}`];
    return { titles: [format(low)], barOf: (value) => (value === low ? 0 : -1), axis };
  }
  const middle = (sorted.length - 1) / 2;
  const median = (sorted[Math.floor(middle)] + sorted[Math.ceil(middle)]) / 2;
  const edge = (bar) => format(low + ((high - low) * bar) / BARS);
  return {
    titles: Array.from({ length: BARS }, (_, bar) => `${edge(bar)} to ${edge(bar + 1)}`),
    barOf: (value) => Math.min(Math.floor(((value - low) / (high - low)) * BARS), BARS - 1),
    axis: [format(low), `n = ${count(sorted.length)}, median ${format(median)}`, format(high)],
  };
}

function binsOfText(values) {
  const distinct = [...new Set(values)].filter((value) => !isMissing(value));
  const titles = distinct.length <= BARS ? distinct.sort() : [];
  const axis = [`${count(distinct.length)} different values`];
  return { titles, barOf: (value) => titles.indexOf(value), axis };
}

export function showChart(values, bins, go) {
  const counts = bins.titles.map(() => 0);
  for (const value of values) {
    const bar = bins.barOf(value);
    if (bar >= 0) counts[bar] += 1;
  }
  const bars = counts.map((members, number) => {
    const isChosen = state.bar === String(number);
    const choose = () => go({ bar: isChosen ? "" : String(number) });
    const title = `${bins.titles[number]}: ${count(members)} images`;
    const bar = button(choose, { title, disabled: !members });
    const height = members && Math.max(members / Math.max(...counts), LOWEST_BAR);
    bar.style.setProperty("--height", `${100 * height}%`);
    setPressed(bar, isChosen);
    return bar;
  });
  $("bars").replaceChildren(...bars);
  $("axis").replaceChildren(...bins.axis.map((text) => element("span", {}, text)));
}

export function markBar(number) {
  for (const [at, bar] of [...$("bars").children].entries()) {
    bar.classList.toggle("here", at === number);
  }
}
