// Adapts the Help dialog to the rules of the current game.

import { lowestRankName, rankName, ranksOf, shape, withSymbols } from "./cards.js";
import { listed } from "./message.js";
import { isPosition } from "./rules.js";

const NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve thirteen".split(" ");
// These are in the units of the sketch's viewBox. `spread` is the most that a column's last card lies below its first.
const SKETCH = { centre: 161, top: 82, pitch: 48, strip: 9, spread: 54 };

/**
 * Show only the parts of Help that apply, which are marked with `data-if` or `data-unless`, as "field=value".
 * Fill in the parts that are marked with `data-words`.
 */
export function adaptHelp(start, table) {
  const closed = table.columns.flatMap(({ hidden }, index) => (hidden ? [index + 1] : []));
  const rules = { ...table.rules, position: isPosition(start) };
  if (rules.position) rules.hidden_columns = closed.length;
  else if (!rules.hidden_rows) rules.hidden_columns = 0;
  const holds = (setting) => Object.entries(rules).some((pair) => pair.join("=") === setting);
  for (const part of document.querySelectorAll("[data-if]")) part.hidden = !holds(part.dataset.if);
  for (const part of document.querySelectorAll("[data-unless]")) {
    part.toggleAttribute("hidden", holds(part.dataset.unless)); // An SVG element has no `hidden` property.
  }
  const words = { ...deckInWords(rules), faceDown: rules.position ? positionInWords(closed) : dealInWords(rules) };
  for (const part of document.querySelectorAll("[data-words]")) part.textContent = words[part.dataset.words];
  drawSketch(rules, table.dealt_heights);
}

function drawSketch(rules, heights) {
  const strip = Math.min(SKETCH.strip, SKETCH.spread / (heights[0] - 1));
  const cards = heights.flatMap((height, column) => {
    const x = SKETCH.centre + SKETCH.pitch * (column - (heights.length - 1) / 2);
    const hidden = column < rules.hidden_columns ? rules.hidden_rows : 0;
    return Array.from({ length: height }, (_, row) =>
      shape("use", { href: "#sketch-card", x, y: SKETCH.top + strip * row, class: row < hidden ? "face-down" : "" }),
    );
  });
  document.getElementById("sketch-columns").replaceChildren(...cards);
  const lengths = [...new Set(heights)].reverse().map(numberInWords).join(" or ");
  const shelf = "the reserve at top left, four places for finished suits at top right";
  const label = `The layout: ${shelf}, and ${numberInWords(heights.length)} columns of ${lengths} cards.`;
  document.getElementById("sketch").setAttribute("aria-label", label);
}

function numberInWords(number) {
  return NUMBERS[number] ?? number;
}

function deckInWords(rules) {
  const [ranks, lowest] = [ranksOf(rules), lowestRankName(rules)];
  // An example uses the lowest two ranks if the deck does not have its usual ones.
  const pairFrom = (rank) => ranks.slice(Math.max(ranks.indexOf(rank), 0));
  const [[moved, target], [covered, cover]] = [pairFrom("8"), pairFrom("6")];
  const blocked = `the ${rankName(covered)} cannot move until the ${rankName(cover)} has moved away`;
  return {
    lowest,
    aLowest: `${["Ace", "8"].includes(lowest) ? "an" : "a"} ${lowest}`,
    suitLength: numberInWords(ranks.length),
    exampleMove: withSymbols(`${moved}H onto ${target}H`),
    exampleBlock: withSymbols(`If ${cover}C lies anywhere on top of ${covered}C, ${blocked}.`),
  };
}

function positionInWords(closed) {
  const now = closed.length
    ? `Face-down cards lie in column${closed.length > 1 ? "s" : ""} ${listed(closed)}`
    : "No column holds a face-down card";
  return `This game began from a custom position. ${now}.`;
}

function dealInWords({ columns, hidden_columns: count, hidden_rows: rows }) {
  if (!count) return "No column begins with face-down cards.";
  const which = { 1: "The first column", [columns]: "Every column" }[count];
  const begin = which ? `${which} begins` : `The first ${count} columns begin`;
  return `${begin} with ${numberInWords(rows)} face-down card${rows > 1 ? "s" : ""}.`;
}
