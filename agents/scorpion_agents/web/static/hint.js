// Hints. The player can keep playing during the search, so a hint never interrupts a move that they have begun.

import * as board from "./board.js";
import { moveInWords, partsOf, withSymbols } from "./cards.js";
import * as play from "./game.js";
import { say } from "./message.js";
import { search } from "./search.js";

const COMPILING = "Hints are still being compiled, which can take a minute the first time. You can keep playing";

let interrupted = false; // This is true if the player has used the table since asking for the hint.

export function askForHint() {
  play.release();
  interrupted = false;
  search("Thinking…", "hint", { ...play.progress(), wait: false }, showHint);
}

function showHint({ compiling, move, outlook, proof, chance, agent }) {
  if (compiling) return void search(COMPILING, "hint", play.progress(), showHint);
  // Asking for a hint releases the held card, so any card that is held now was picked up afterwards.
  interrupted ||= Boolean(play.held);
  if (move && interrupted) {
    board.markMove(move, "better");
  } else if (move) {
    if (move === "deal") board.reserve.classList.add("held");
    else play.hold(partsOf(move).card, [partsOf(move).column]);
    play.events.dispatchEvent(new CustomEvent("hinted", { detail: move }));
    board.bringIntoView(move);
  }
  const inHand = interrupted && play.held ? withSymbols(`. You are holding ${play.held}`) : "";
  const advice = move && moveInWords(move) + inHand;
  const begun = play.game.moves.length > 0;
  const offers = begun ? ["review", "winnable"] : ["winnable"];
  if (outlook === "over") return play.sayEnding();
  if (outlook === "open" && move) return say(`Hint: ${advice}${basisInWords(chance, agent)}`, "advice");
  if (outlook === "open") return say("The search found no win, but cannot rule one out", "advice");
  const verdict =
    outlook === "lost"
      ? `This deal is lost from ${begun ? "here" : "the start"}: ${showProof(proof)}`
      : "This deal is very likely lost: hardly any order of the hidden cards allows a win";
  const steps = proof.map((step) => withSymbols(step));
  say(move ? `${verdict}. The best remaining move is ${advice}` : verdict, "advice", offers, steps);
}

/** Mark the stuck cards of a proof, and return a summary. Each step begins with the card that it proves stuck. */
function showProof(proof) {
  if (!proof.length) return "no order of the hidden cards allows a win";
  const stuck = board.markStuck(proof.map((step) => step.slice(0, 2)));
  if (!stuck.length) return withSymbols(proof[0]);
  board.scrollTo(stuck[0]);
  return stuck.length > 1 ? "the marked cards are stuck" : "the marked card is stuck";
}

function basisInWords(chance, agent) {
  if (!chance) return `. Chosen by ${agent}`;
  if (chance === 1) return ". The best play is sure to win";
  const percentage = Math.min(Math.max(100 * chance, 0.1), 99.9); // An uncertain result must not round to 0 or 100.
  return `. The best play wins ${percentage.toFixed(1)}% of the time, by an exact search`;
}

export function listenForHints() {
  document.getElementById("board").addEventListener("pointerdown", () => (interrupted = true));
  // A screen reader sends a click without a pointer event.
  document.getElementById("board").addEventListener("click", () => (interrupted = true));
  document.addEventListener("keydown", ({ key }) => (interrupted ||= /^(Arrow|Tab)/.test(key)));
}
