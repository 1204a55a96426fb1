// The dialogs for a game that is won, and for one with no move left.

import { SUITS, cardElement } from "./cards.js";
import { byId, closeDialog, onClick, openDialog } from "./dialogs.js";
import * as play from "./game.js";
import { prefersStillness } from "./motion.js";
import * as replay from "./replay.js";
import { inTurn } from "./server.js";
import { link } from "./share.js";

async function openEnding() {
  if (!play.table.won) return openDialog("stuck");
  const [score, { challenge }] = [play.score(), play.game];
  byId("won-score").textContent = `${play.scoreInWords(score)}. ${challenge ? comparison(score, challenge) : ""}`;
  byId("kings").replaceChildren(...SUITS.map((suit) => cardElement(`K${suit}`, "span")));
  byId("challenge-link").value = await link(score);
  openDialog("won");
}

/** Fewer moves win, and time breaks a tie. */
function comparison(score, challenge) {
  const lead = challenge.moves - score.moves || challenge.seconds - score.seconds;
  const verdict = lead > 0 ? "You beat" : lead < 0 ? "You did not beat" : "You equalled";
  return `${verdict} the challenge of ${play.scoreInWords(challenge)}.`;
}

function onEnded() {
  const ended = play.table;
  const stillThere = () => play.table === ended && !document.querySelector("dialog[open]") && !replay.isShowing();
  setTimeout(inTurn, prefersStillness.matches ? 0 : 650, () => stillThere() && openEnding()); // let the cards land
}

export function listenForEndings() {
  play.events.addEventListener("ended", onEnded);
  onClick("stuck-undo", () => {
    closeDialog();
    return play.undo();
  });
}
