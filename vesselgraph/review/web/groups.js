// The counts along the top, and the causes behind them.

import { state } from "address.js";
import { $, button, count, element, setPressed } from "dom.js";
import { listing, served, size } from "source.js";

const { outcome, review, note } = listing;
const byOutcome = (name, title) => ({ title, has: (row) => outcome[row] === name });
const byReview = (name) => ({ title: name, has: (row) => review[row] === name });

export const GROUPS = {
  all: { title: "in all", has: () => true },
  measured: byOutcome("measured", "with AVR"),
  no_avr: byOutcome("no_avr", "without AVR"),
  ungradable: byOutcome("ungradable", "ungradable"),
  failed: byOutcome("failed", "failed"),
  excluded: byOutcome("excluded", "excluded"),
  accepted: byReview("accepted"),
  corrected: byReview("corrected"),
  outdated: byReview("outdated"),
  waiting: {
    title: "to review",
    has: (row) => outcome[row] !== "failed" && (!review[row] || review[row] === "outdated"),
  },
};
const WITH_CAUSES = ["failed", "ungradable", "no_avr", "excluded"];

const NUMBER = /\b\d+(\.\d+)?/g;

/** Messages that differ only in their numbers have one cause. */
export const causeOf = (row) => note[row]?.replace(NUMBER, "…");

/** Notes of one cause as one, with the range of each number that differs among them. */
function together(notes) {
  const numbers = [...new Set(notes)].map((text) => text.match(NUMBER));
  let at = -1;
  return notes[0].replace(NUMBER, () => {
    at += 1;
    const sorted = numbers.map((each) => each?.[at]).sort((a, b) => a - b);
    return sorted[0] === sorted.at(-1) ? sorted[0] : `${sorted[0]}–${sorted.at(-1)}`;
  });
}

export function showGroups(go) {
  const buttons = [];
  for (const [name, group] of Object.entries(GROUPS)) {
    let members = 0;
    for (let row = 0; row < size; row++) if (group.has(row)) members += 1;
    const isShown = name === "waiting" ? served : members > 0;
    if (!isShown && name !== state.group) continue;
    const number = element("b", { className: name }, count(members));
    const choose = () => go({ group: name, cause: "" });
    buttons.push(button(choose, { name }, number, ` ${group.title}`));
    setPressed(buttons.at(-1), name === state.group);
  }
  $("groups").replaceChildren(...buttons);
}

export function showCauses(go) {
  $("causes").replaceChildren();
  const addLine = (tag, number, text) =>
    $("causes").append(element("tr", {}, element(tag, {}, count(number)), element(tag, {}, text)));
  for (const group of WITH_CAUSES) {
    const causes = new Map();
    for (let row = 0; row < size; row++) {
      if (outcome[row] !== group) continue;
      const cause = causeOf(row);
      if (!causes.has(cause)) causes.set(cause, []);
      causes.get(cause).push(note[row]);
    }
    addLine("th", outcome.filter((each) => each === group).length, GROUPS[group].title);
    for (const [cause, notes] of [...causes].sort((a, b) => b[1].length - a[1].length)) {
      const choose = () => {
        $("summary").close();
        go({ group, cause, search: "", bar: "" });
      };
      addLine("td", notes.length, button(choose, {}, together(notes)));
    }
  }
  $("summary").showModal();
}
