// The player's own game: its moves, the card in hand and undo. The server judges every move.

import * as board from "./board.js";
import { moveInWords, moveOf, partsOf, withSymbols } from "./cards.js";
import * as clock from "./clock.js";
import { closeDialog } from "./dialogs.js";
import { showHeading } from "./heading.js";
import { plural, say } from "./message.js";
import { newsOf } from "./news.js";
import { abandonSearch } from "./search.js";
import { Refusal, ask } from "./server.js";
import * as storage from "./storage.js";

const NOT_SAVING = "This browser is not saving games, so a reload will lose them";

/** Sends "drawn" after each change and "hinted" after a hint, each with its move if any, and "ended". */
export const events = new EventTarget();

export let game = null; // { start, moves, undone, challenge, winnable, opening, entry }
export let replaced = null; // the game under way that this one took the place of
export let table = null;
export let held = null;
let outlined = []; // where the held card can go, or the one column that a hint names

export function progress() {
  return { start: game.start, moves: game.moves };
}

export function score() {
  return { moves: game.moves.length, seconds: clock.seconds() };
}

function snapshot() {
  return game && storage.record(game, { elapsed: clock.milliseconds(), won: table.won });
}

export function save() {
  if (game) storage.save(snapshot());
}

/**
 * Start a game, or go on with a saved one. `opening` is what the server was started with at the time.
 * Each `entry` of the tab's history has a game of its own, which Back and Forward return to.
 */
export async function begin(saved, { entry, reloaded = false, newEntry = false } = {}) {
  const { start, moves = [], undone = [], challenge = null, winnable = false, elapsed = 0, opening } = saved;
  const firstTable = await ask("table", { start, moves });
  if (newEntry) history.pushState(null, "");
  const last = reloaded ? null : (snapshot() ?? storage.load("sessionStorage") ?? storage.load("localStorage"));
  replaced = storage.hasMoves(last) ? last : null;
  table = firstTable;
  game = { start, moves, undone, challenge, winnable, opening, entry: entry ?? Math.random().toString(36).slice(2) };
  claimAddress();
  clock.set(elapsed);
  if (!reloaded) storage.saveAsLast(snapshot(), { replaces: replaced });
  closeDialog();
  show({ fresh: true });
  greet();
}

/** Make a reload come back to this game, and not to a link or an entry that was asked for earlier. */
export function claimAddress() {
  if (history.state?.entry === game.entry && !location.hash) return; // browsers limit how often it may change
  history.replaceState({ entry: game.entry }, "", location.pathname);
}

/** Begin a game that was chosen on the page. */
export function choose(saved) {
  const place = storage.hasMoves(game) ? { newEntry: true } : { entry: game.entry };
  return begin({ ...saved, opening: game.opening }, place);
}

function greet() {
  const offers = replaced ? ["back"] : [];
  if (!table.legal.length) return sayEnding("", offers);
  const text = storage.isWorking() ? greeting() : `${greeting()}. ${NOT_SAVING}`;
  say(text, game.challenge || !storage.isWorking() ? "advice" : "", offers);
}

function greeting() {
  if (game.challenge) return `The score to beat is ${scoreInWords(game.challenge)}`;
  if (game.moves.length) return `Your game continues after ${plural(game.moves.length, "move")}`;
  const verdict = game.winnable ? "This deal can be won. " : "";
  if (!replaced) return `${verdict}Build each suit from King down to Ace. Tap a card to see where it can go`;
  const isKept = storage.isWorking() && storage.isListed(replaced);
  return verdict + (isKept ? "Your last game is kept, under New" : "A new game has started");
}

export function scoreInWords({ moves, seconds }) {
  return `${plural(moves, "move")} in ${clock.inWords(seconds)}`;
}

export function sayEnding(lastMove = "", offers = []) {
  if (table.won) say(`You won, with ${scoreInWords(score())}!`, "advice", [...offers, "winnable"]);
  else say(`${lastMove && `${lastMove}. `}No move is left`, "advice", [...offers, "review", "winnable"]);
}

export function show({ fresh = false, move = null } = {}) {
  held = null;
  board.draw(table, { fresh });
  showHeading(game.start, game.moves.length);
  // Not `disabled`, which would drop the focus.
  document.getElementById("undo").ariaDisabled = !game.moves.length;
  document.getElementById("redo").ariaDisabled = !game.undone.length;
  document.getElementById("challenge").hidden = !game.challenge;
  if (game.challenge) {
    document.getElementById("challenge-moves").textContent = plural(game.challenge.moves, "move");
    document.getElementById("challenge-time").textContent = clock.inWords(game.challenge.seconds);
  }
  clock.run(table.legal.length > 0 && (game.moves.length > 0 || clock.milliseconds() > 0));
  save();
  events.dispatchEvent(new CustomEvent("drawn", { detail: move }));
}

function goOn(moves, undone) {
  const continues = game;
  game = { ...game, moves, undone };
  claimAddress();
  abandonSearch(); // its answer would be about the table as it was
  storage.saveAsLast(snapshot(), { continues });
}

/** Play a move, or say why not. Returns whether it was played. */
export async function attempt(move, undone = []) {
  const before = table;
  try {
    table = await ask("table", { ...progress(), move });
  } catch (error) {
    show();
    if (!(error instanceof Refusal)) throw error;
    say(withSymbols(error.message), "refusal");
    return false;
  }
  goOn([...game.moves, move], undone);
  show({ move });
  if (table.legal.length) {
    say(newsOf(move, before, table));
  } else {
    sayEnding(newsOf(move, before, table));
    events.dispatchEvent(new Event("ended"));
  }
  return true;
}

export async function undo() {
  if (!game.moves.length) return;
  const [moves, move] = [game.moves.slice(0, -1), game.moves.at(-1)];
  table = await ask("table", { start: game.start, moves });
  goOn(moves, [...game.undone, move]);
  show();
  say(`Undone: ${moveInWords(move)}`);
}

export async function redo() {
  if (game.undone.length) await attempt(game.undone.at(-1), game.undone.slice(0, -1));
}

/** The columns that the server says a card can go to, from the left. */
export function targetsOf(card) {
  return table.legal.filter((move) => move.startsWith(`${card}>`)).map((move) => partsOf(move).column);
}

export function hold(card, targets = targetsOf(card)) {
  [held, outlined] = [card, targets];
  board.clearMarks();
  board.markHeld(card, targets);
}

export function pickUp(card) {
  hold(card);
  const numbers = outlined.map((column) => column + 1).join(" or ");
  say(withSymbols(numbers ? `${card} can go to column ${numbers}` : `${card} has nowhere to go now`));
}

export function letGo() {
  held = null;
  board.clearMarks();
  say("");
}

/** A tap, or Enter, on a column; `card` is the face-up card under it, if there is one. */
export async function tap(column, card) {
  if (card && board.columnOf(card) < 0) return; // it left the table while this tap waited its turn
  if (card) column = board.columnOf(card);
  if (!held) return card && pickUp(card);
  if (card === held) {
    if (outlined.length) return attempt(moveOf(card, outlined[0]));
    letGo();
    return say(withSymbols(`${card} has nowhere to go now`), "refusal");
  }
  if (column === board.columnOf(held)) return card ? pickUp(card) : letGo();
  // A tap on a card that can move may well be a change of mind, so a refusal leaves that card in hand.
  if (!(await attempt(moveOf(held, column))) && card && targetsOf(card).length) hold(card);
}
