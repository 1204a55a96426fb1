// Describes the rules of the current game in words.

import { listed, plural } from "./message.js";

const NAMES = { scorpion: "Scorpion", "scorpion-ii": "Scorpion II", wasp: "Wasp" };
const CHANGES = {
  wasp: "any card fills an empty column",
  "reserve=when_stuck": "reserve only when stuck",
  "lift_suits=false": "finished suits stay on the table",
};

function faceDown(columns) {
  return columns ? `face-down cards in ${plural(columns, "column")}` : "all columns face up";
}

/** Return whether the game began from a custom position, whose face-down cards do not depend on the variant. */
function isPosition(start) {
  return Boolean(start.position ?? start.served);
}

/** Return the display name of rules such as "wasp,lift_suits=false", and their differences from Scorpion. */
export function variantOf(start) {
  const parts = start.rules.split(",");
  const inWords = (part) => {
    const columns = part === "scorpion-ii" ? "3" : part.split("hidden_columns=")[1];
    return columns ? !isPosition(start) && faceDown(Number(columns)) : CHANGES[part];
  };
  return { name: NAMES[parts[0]], changes: parts.map(inWords).filter(Boolean) };
}

export function variantInWords(start) {
  const { name, changes } = variantOf(start);
  return changes.length ? `${name}: ${changes.join(", ")}` : name;
}

/** Show only the parts of Help that apply. They are marked with `data-if` or `data-unless`, as "field=value". */
export function adaptHelp(start, table) {
  const closed = table.columns.flatMap(({ hidden }, index) => (hidden ? [index + 1] : []));
  const rules = isPosition(start) ? { ...table.rules, hidden_columns: closed.length, position: true } : table.rules;
  const holds = (setting) => Object.entries(rules).some((pair) => pair.join("=") === setting);
  for (const part of document.querySelectorAll("[data-if]")) part.hidden = !holds(part.dataset.if);
  for (const part of document.querySelectorAll("[data-unless]")) {
    part.toggleAttribute("hidden", holds(part.dataset.unless)); // An SVG element has no `hidden` property.
  }
  document.querySelectorAll("#sketch-columns use").forEach((column, index) => {
    column.setAttribute("href", index < rules.hidden_columns ? "#sketch-closed" : "#sketch-open");
  });
  document.getElementById("help-face-down").textContent = rules.position
    ? positionInWords(closed)
    : dealInWords(rules.hidden_columns);
}

function positionInWords(closed) {
  const now = closed.length
    ? `Face-down cards lie in column${closed.length > 1 ? "s" : ""} ${listed(closed)}`
    : "No column holds a face-down card";
  return `This game began from a custom position. ${now}.`;
}

function dealInWords(count) {
  const which = { 0: "No column", 1: "The first column", 7: "Every column" }[count];
  const begin = which ? `${which} begins` : `The first ${count} columns begin`;
  return `${begin} with ${count ? "three " : ""}face-down cards.`;
}
