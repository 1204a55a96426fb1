// The dialogs that announce a win, or that no move is left.

import { SUITS, cardElement } from "./cards.js";
import { byId, closeDialog, onClick, openDialog } from "./dialogs.js";
import * as play from "./game.js";
import { prefersReducedMotion } from "./motion.js";
import * as replay from "./replay.js";
import { enqueue } from "./server.js";
import { link } from "./share.js";

async function openEnding() {
  if (!play.table.won) return openDialog("stuck");
  const [score, { challenge }] = [play.score(), play.game];
  byId("won-score").textContent = `${play.scoreInWords(score)}. ${challenge ? comparison(score, challenge) : ""}`;
  byId("kings").replaceChildren(...SUITS.map((suit) => cardElement(`K${suit}`, "span")));
  byId("challenge-link").value = await link(score);
  openDialog("won");
}

/** Compare a score with a challenge. The score with fewer moves wins, and time breaks a tie. */
function comparison(score, challenge) {
  const lead = challenge.moves - score.moves || challenge.seconds - score.seconds;
  const verdict = lead > 0 ? "You beat" : lead < 0 ? "You did not beat" : "You equalled";
  return `${verdict} the challenge of ${play.scoreInWords(challenge)}.`;
}

function onEnded() {
  const ended = play.table;
  const stillThere = () => play.table === ended && !document.querySelector("dialog[open]") && !replay.isShowing();
  // The delay lets the animation of the last move finish.
  setTimeout(enqueue, prefersReducedMotion.matches ? 0 : 650, () => stillThere() && openEnding());
}

export function listenForEndings() {
  play.events.addEventListener("ended", onEnded);
  onClick("stuck-undo", () => {
    closeDialog();
    return play.undo();
  });
}
