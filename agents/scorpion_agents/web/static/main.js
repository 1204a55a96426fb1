// Starting the page, and choosing its game: on arrival, from a link, and on Back or Forward.

import { useArtwork } from "./cards.js";
import { byId, listenToDialogs, onClick, openDialog } from "./dialogs.js";
import { listenForDoubleClicks } from "./double-clicks.js";
import { listenForEndings } from "./endings.js";
import * as play from "./game.js";
import { askForHint, listenForHints } from "./hint.js";
import { listenToKeyboard } from "./keyboard.js";
import { say } from "./message.js";
import { listenForNewGames } from "./new-game.js";
import { listenToPointer } from "./pointer.js";
import * as replay from "./replay.js";
import { fitHelpTo } from "./rules.js";
import { Refusal, ask, askPatiently, inTurn } from "./server.js";
import { listenForSharing } from "./share.js";
import { load, loadEntry, upgrade } from "./storage.js";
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

/** What the address asks for. It is read at once, since a turn that is under way may yet change it. */
function address() {
  return { link: location.hash.slice(1, MAX_LINK_SENT), entry: history.state?.entry };
}

function openLink({ link, entry }, opening) {
  return complaintAbout("This link", async () => {
    const shared = await ask("link", { text: link });
    replay.close();
    await play.begin({ ...shared, opening }, { entry });
  });
}

function openEntry({ entry }, opening) {
  const left = loadEntry(entry);
  if (!left || left.entry === play.game.entry) return null;
  replay.close();
  return complaintAbout("That game", () => play.begin({ ...left, opening }, { entry }));
}

/** If the server does not answer, the address stays for a reload to try again, until the player moves on. */
function followHistory(opening) {
  const wanted = address();
  inTurn(async () => {
    complain(await (wanted.link ? openLink : openEntry)(wanted, opening));
    play.claimAddress();
  });
}

/** Seven random deals in eight cannot be won, which is no way to meet the game. */
function firstDeal(rules) {
  say("Looking for a winnable deal…");
  return askPatiently("winnable", { rules }).then(
    (start) => ({ start, winnable: true }),
    async () => ({ start: await ask("new", { rules }) }), // the server is busy, or these rules are too hard
  );
}

/** A game that the server refuses, such as one from a file that is no longer open, counts as not won. */
async function isWon({ start, moves }) {
  try {
    return (await ask("table", { start, moves })).won;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return false;
  }
}

async function openFirstGame(setup, opening) {
  const { link, entry } = address();
  let complaint = link ? await openLink({ link, entry }, opening) : null;
  const saved = !play.game && savedGame(setup, opening);
  if (saved) {
    const goOn = () => play.begin({ ...saved, opening }, { entry, reloaded: true });
    const lost = await complaintAbout("The saved game", goOn);
    complaint ??= lost;
  }
  if (!play.game) {
    const first = setup.opening ? { start: setup.opening } : await firstDeal(setup.rules ?? "scorpion");
    await play.begin({ ...first, opening }, { entry });
  }
  return complaint;
}

function complain(complaint) {
  if (complaint) say(complaint, "refusal");
}

function openHelp() {
  fitHelpTo(play.game.start, play.table);
  openDialog("help");
}

async function start() {
  const setup = await ask("setup");
  const opening = JSON.stringify([setup.opening, setup.rules]);
  useArtwork(setup);
  listenToKeyboard();
  await upgrade(isWon);
  complain(await openFirstGame(setup, opening));

  listenForDoubleClicks();
  listenToPointer();
  listenToDialogs();
  listenForHints();
  listenForNewGames();
  listenForSharing();
  listenForStudy(setup.agents);
  listenForEndings();
  replay.listenToReplayControls();
  byId("undo").addEventListener("click", () => inTurn(play.undo)); // every click counts
  byId("redo").addEventListener("click", () => inTurn(play.redo));
  onClick("hint", askForHint);
  byId("open-help").addEventListener("click", openHelp);
  window.addEventListener("popstate", () => followHistory(opening));
  window.addEventListener("pagehide", play.save);
  document.addEventListener("visibilitychange", play.save);
}

inTurn(() => start().catch((error) => say(`Reload the page to try again: ${error.message}`, "refusal")));
