// Describes a variant in words. Its rules are text such as "wasp,lift_suits=false", as in links and saved games.

import { SUITS, lowestRankName } from "./cards.js";
import { plural } from "./message.js";

const SCORPION = { name: "Scorpion", ranks: 13, columns: 7, hidden_columns: 4, hidden_rows: 3 };
const PRESETS = {
  "scorpion-ii": { name: "Scorpion II", hidden_columns: 3 },
  wasp: { name: "Wasp", empty_column: "any" },
  "scorpion-small": { name: "Scorpion Small", ranks: 7, columns: 4, hidden_columns: 2, hidden_rows: 2 },
  "scorpion-tiny": { name: "Scorpion Tiny", ranks: 5, columns: 3, hidden_columns: 2, hidden_rows: 1 },
};

function parse(text) {
  const [preset, ...settings] = text.split(",");
  const rules = { ...SCORPION, ...PRESETS[preset] };
  for (const [field, value] of settings.map((setting) => setting.split("="))) {
    rules[field] = /^\d+$/.test(value) ? Number(value) : value;
  }
  return rules;
}

/** Describe the face-down cards of a deal, or return null if they are as in Scorpion. */
function faceDown({ hidden_columns: columns, hidden_rows: rows }) {
  if (!columns || !rows) return "all columns face up";
  if (rows !== SCORPION.hidden_rows) return `${plural(rows, "face-down row")} in ${plural(columns, "column")}`;
  return columns === SCORPION.hidden_columns ? null : `face-down cards in ${plural(columns, "column")}`;
}

/** Return whether the game began from a custom position, whose face-down cards do not depend on the variant. */
export function isPosition(start) {
  return Boolean(start.position ?? start.served);
}

/** Return the display name of a game's rules, and their differences from Scorpion. */
export function variantOf(start) {
  const rules = parse(start.rules);
  const changes = [
    rules.ranks !== SCORPION.ranks && `${SUITS.length * rules.ranks} cards (King to ${lowestRankName(rules)})`,
    rules.columns !== SCORPION.columns && `${rules.columns} columns`,
    rules.empty_column === "any" && "any card fills an empty column",
    !isPosition(start) && faceDown(rules),
    rules.reserve === "when_stuck" && "reserve only when stuck",
    rules.lift_suits === "false" && "finished suits stay on the table",
  ];
  return { name: rules.name, changes: changes.filter(Boolean) };
}

export function variantInWords(start) {
  const { name, changes } = variantOf(start);
  return changes.length ? `${name}: ${changes.join(", ")}` : name;
}
