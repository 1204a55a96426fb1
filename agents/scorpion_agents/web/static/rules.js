// The rules in force, in words.

import { plural } from "./message.js";

const NAMES = { scorpion: "Scorpion", "scorpion-ii": "Scorpion II", wasp: "Wasp" };
const CHANGES = {
  "scorpion-ii": faceDown(3),
  wasp: "any card fills a gap",
  "reserve=when_stuck": "reserve only when stuck",
  "lift_suits=false": "finished suits stay on the table",
};

function faceDown(columns) {
  return columns ? `face-down cards in ${plural(columns, "column")}` : "all columns face up";
}

/** A variant as the server writes it, such as "wasp,lift_suits=false": its name, and how it differs from Scorpion. */
export function variantOf(rules) {
  const parts = rules.split(",");
  const inWords = (part) => (part.startsWith("hidden_columns=") ? faceDown(Number(part.at(-1))) : CHANGES[part]);
  return { name: NAMES[parts[0]], changes: parts.map(inWords).filter(Boolean) };
}

export function variantInWords(rules) {
  const { name, changes } = variantOf(rules);
  return changes.length ? `${name}: ${changes.join(", ")}` : name;
}

/** Keep the parts of Help that hold under `rules`. They are marked `data-if` or `data-unless="field=value"`. */
export function fitHelpTo(rules) {
  const holds = (setting) => Object.entries(rules).some((pair) => pair.join("=") === setting);
  for (const part of document.querySelectorAll("[data-if]")) part.hidden = !holds(part.dataset.if);
  for (const part of document.querySelectorAll("[data-unless]")) part.hidden = holds(part.dataset.unless);
  document.querySelectorAll("#sketch-columns use").forEach((column, index) => {
    column.setAttribute("href", index < rules.hidden_columns ? "#sketch-closed" : "#sketch-open");
  });
  const count = rules.hidden_columns;
  const which = { 0: "No column", 1: "The first column", 7: "Every column" }[count];
  const begin = which ? `${which} begins` : `The first ${count} columns begin`;
  document.getElementById("help-face-down").textContent = `${begin} with ${count ? "three " : ""}face-down cards.`;
}
