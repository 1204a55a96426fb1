// Describes moves in words, so that a player with a screen reader can follow the game.

import { SUIT_NAMES, withSymbols } from "./cards.js";
import { listed } from "./message.js";

/** Describe a move, the cards that it revealed and the suits that it finished, given the tables before and after. */
export function describeMove(move, before, after) {
  const known = before.columns.flatMap(({ cards }) => cards);
  const turnedUp = after.columns
    .flatMap(({ cards }, column) => cards.filter((card) => !known.includes(card)).map((card) => [card, column + 1]))
    .map(([card, column], index) => `${card} ${index ? "" : "turns up "}in column ${column}`);
  const suits = after.finished.filter((suit) => !before.finished.includes(suit)).map((suit) => SUIT_NAMES[suit]);
  const clauses = [
    move === "deal" ? "the reserve is dealt" : move,
    listed(turnedUp),
    suits.length && `${listed(suits)} are finished`,
  ];
  return withSymbols(clauses.filter(Boolean).join("; "));
}
