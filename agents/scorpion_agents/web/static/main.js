// Starts the page, and chooses its game on arrival, from a link, or after Back or Forward.

import { useArtwork } from "./cards.js";
import { byId, listenToDialogs, onClick, openDialog } from "./dialogs.js";
import { listenForDoubleClicks } from "./double-clicks.js";
import { listenForEndings } from "./endings.js";
import * as play from "./game.js";
import { adaptHelp } from "./help.js";
import { askForHint, listenForHints } from "./hint.js";
import { listenToKeyboard } from "./keyboard.js";
import { say } from "./message.js";
import { listenForNewGames, offerVariant } from "./new-game.js";
import { listenToPointer } from "./pointer.js";
import * as replay from "./replay.js";
import { Refusal, ask, askWithoutTimeout, enqueue } from "./server.js";
import { listenForSharing } from "./share.js";
import { load, loadEntry, upgrade } from "./storage.js";
import { listenForStudy } from "./study.js";

const MAX_LINK_SENT = 4000; // This exceeds the server's limit, so that the server reports the error.

/** Return the saved game, or null if the command line asked for a different game or different rules. */
function savedGame(setup, opening) {
  const own = loadEntry(history.state?.entry) ?? load("sessionStorage");
  if (own?.opening === opening) return own;
  const last = own ?? load("localStorage");
  if (setup.opening) return JSON.stringify(last?.start) === JSON.stringify(setup.opening) ? last : null;
  return !setup.rules || setup.rules === last?.start.rules ? last : null;
}

/** Run `task`, and return an error message if the server refuses it, or null otherwise. */
async function tryToOpen(subject, task) {
  try {
    await task();
    return null;
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return `${subject} cannot be opened: ${error.message}`;
  }
}

/** Return the link and the history entry. Call this before queuing, since an earlier task may change them. */
function address() {
  return { link: location.hash.slice(1, MAX_LINK_SENT), entry: history.state?.entry };
}

function openLink({ link, entry }, opening) {
  return tryToOpen("This link", async () => {
    const shared = await ask("link", { text: link });
    replay.close();
    await play.begin({ ...shared, opening }, { entry });
  });
}

function openEntry({ entry }, opening) {
  const left = loadEntry(entry);
  if (!left || left.entry === play.game.entry) return null;
  replay.close();
  return tryToOpen("That game", () => play.begin({ ...left, opening }, { entry }));
}

/** Open the game at the new address. If the server does not answer, keep the address so that a reload retries. */
function followHistory(opening) {
  const wanted = address();
  enqueue(async () => {
    showProblem(await (wanted.link ? openLink : openEntry)(wanted, opening));
    play.updateAddress();
  });
}

/** Prefer a winnable deal for a new player, because seven random deals in eight cannot be won. */
function firstDeal(rules) {
  say("Looking for a winnable deal…");
  return askWithoutTimeout("winnable", { rules }).then(
    (start) => ({ start, winnable: true }),
    // The search fails if the server is busy, or if these rules have very few winnable deals.
    async () => ({ start: await ask("new", { rules }) }),
  );
}

/** Return whether a saved game is won. A game that the server can no longer open counts as not won. */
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
  let problem = link ? await openLink({ link, entry }, opening) : null;
  const saved = !play.game && savedGame(setup, opening);
  if (saved) {
    const resume = () => play.begin({ ...saved, opening }, { entry, reloaded: true });
    const savedProblem = await tryToOpen("The saved game", resume);
    problem ??= savedProblem;
  }
  if (!play.game) {
    const first = setup.opening ? { start: setup.opening } : await firstDeal(setup.rules ?? "scorpion");
    await play.begin({ ...first, opening }, { entry });
  }
  return problem;
}

function showProblem(problem) {
  if (problem) say(problem, "refusal");
}

function openHelp() {
  adaptHelp(play.game.start, play.table);
  openDialog("help");
}

async function start() {
  const setup = await ask("setup");
  const opening = JSON.stringify([setup.opening, setup.rules]);
  useArtwork(setup);
  listenToKeyboard();
  await upgrade(isWon);
  showProblem(await openFirstGame(setup, opening));

  listenForDoubleClicks();
  listenToPointer();
  listenToDialogs();
  listenForHints();
  listenForNewGames();
  if (setup.rules) offerVariant(setup.rules);
  listenForSharing();
  listenForStudy(setup.agents);
  listenForEndings();
  replay.listenToReplayControls();
  // Unlike `onClick`, these listeners queue every click.
  byId("undo").addEventListener("click", () => enqueue(play.undo));
  byId("redo").addEventListener("click", () => enqueue(play.redo));
  onClick("hint", askForHint);
  byId("open-help").addEventListener("click", openHelp);
  window.addEventListener("popstate", () => followHistory(opening));
  window.addEventListener("pagehide", play.save);
  document.addEventListener("visibilitychange", play.save);
}

enqueue(() => start().catch((error) => say(`Reload the page to try again: ${error.message}`, "refusal")));
