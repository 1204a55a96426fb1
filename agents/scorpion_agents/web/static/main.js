// Starting the page, and choosing its game: on arrival, from a link, and on Back or Forward.

import { useArtwork } from "./cards.js";
import { listenToDialogs, onClick, openDialog } from "./dialogs.js";
import { listenForEndings } from "./endings.js";
import * as play from "./game.js";
import { askForHint, listenForHints } from "./hint.js";
import { listenToKeyboard } from "./keyboard.js";
import { say } from "./message.js";
import { listenForNewGames } from "./new-game.js";
import { listenToPointer } from "./pointer.js";
import * as replay from "./replay.js";
import { fitHelpTo } from "./rules.js";
import { Refusal, ask, inTurn } from "./server.js";
import { listenForSharing } from "./share.js";
import { load, loadEntry } from "./storage.js";
import { listenForStudy } from "./study.js";

const MAX_LINK_SENT = 4000; // over the server's limit, so that it is the one to refuse

/** The saved game, unless the command line has asked for something else. */
function savedGame(setup, opening) {
  const own = loadEntry(history.state?.entry) ?? load("sessionStorage");
  if (own?.opening === opening) return own;
  const last = own ?? load("localStorage");
  if (setup.opening) return JSON.stringify(last?.start) === JSON.stringify(setup.opening) ? last : null;
  return !setup.rules || setup.rules === last?.start.rules ? last : null;
}

/** Run `task`, and return what to tell the player if the server refuses it. */
async function complaintAbout(subject, task) {
  try {
    await task();
    return null;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return `${subject} cannot be opened: ${error.message}`;
  }
}

async function openLink(opening) {
  const text = location.hash.slice(1, MAX_LINK_SENT);
  if (!text) return null;
  const complaint = await complaintAbout("This link", async () => {
    const shared = await ask("link", { text });
    replay.close();
    await play.begin({ ...shared, opening });
  });
  stayWithThisGame();
  return complaint;
}

/** Take the link out of the address, or a reload would start its deal again. */
function stayWithThisGame() {
  history.replaceState({ entry: play.game?.entry }, "", location.pathname);
}

async function followHistory(opening) {
  if (location.hash) return openLink(opening);
  const left = loadEntry(history.state?.entry);
  if (!left || left.entry === play.game.entry) return stayWithThisGame();
  replay.close();
  const complaint = await complaintAbout("That game", () => play.begin({ ...left, opening }));
  stayWithThisGame();
  return complaint;
}

/** Seven random deals in eight cannot be won, which is no way to meet the game. */
function firstDeal(rules) {
  say("Looking for a winnable deal…");
  return ask("winnable", { rules }).then(
    (start) => ({ start, winnable: true }),
    async () => ({ start: await ask("new", { rules }) }), // the server is busy, or these rules are too hard
  );
}

async function openFirstGame(setup, opening) {
  let complaint = await openLink(opening);
  const saved = !play.game && savedGame(setup, opening);
  if (saved) {
    const lost = await complaintAbout("The saved game", () => play.begin({ ...saved, opening }, { reloaded: true }));
    complaint ??= lost;
  }
  if (!play.game) {
    const first = setup.opening ? { start: setup.opening } : await firstDeal(setup.rules ?? "scorpion");
    await play.begin({ ...first, opening });
  }
  return complaint;
}

function complain(complaint) {
  if (complaint) say(complaint, "refusal");
}

function openHelp() {
  fitHelpTo(play.table.rules);
  openDialog("help");
}

inTurn(async () => {
  const setup = await ask("setup");
  const opening = JSON.stringify([setup.opening, setup.rules]);
  useArtwork(setup);
  listenToKeyboard();
  complain(await openFirstGame(setup, opening));

  listenToPointer();
  listenToDialogs();
  listenForHints();
  listenForNewGames();
  listenForSharing();
  listenForStudy(setup.agents);
  listenForEndings();
  replay.listenToReplayControls();
  onClick("undo", play.undo);
  onClick("redo", play.redo);
  onClick("hint", askForHint);
  onClick("open-help", openHelp);
  window.addEventListener("popstate", () => inTurn(async () => complain(await followHistory(opening))));
  window.addEventListener("pagehide", play.save);
  document.addEventListener("visibilitychange", play.save);
});
