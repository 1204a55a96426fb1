// The player's own game: its moves, the held card, and undo. The server checks every move.

import * as board from "./board.js";
import { lowestRankName, moveInWords, moveOf, partsOf, withSymbols } from "./cards.js";
import * as clock from "./clock.js";
import { closeDialog } from "./dialogs.js";
import { showHeading } from "./heading.js";
import { plural, say } from "./message.js";
import { describeMove } from "./news.js";
import { abandonSearch } from "./search.js";
import { Refusal, ask } from "./server.js";
import * as storage from "./storage.js";

const NOT_SAVING = "This browser is not saving games, so a reload will lose them";

/** Emits "drawn" after each change, "hinted" after a hint and "ended". The `detail` is the move, if there is one. */
export const events = new EventTarget();

export let game = null; // { start, moves, undone, challenge, winnable, opening, entry }
export let replaced = null; // This is the game that the current one replaced, if that game had any moves.
export let table = null;
export let held = null;
let outlined = []; // These are the held card's legal destinations, or the single column that a hint names.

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
 * Start a game, or resume a saved one. Its `opening` records the arguments that the server was started with.
 * Each `entry` of the tab's history has its own game, so that Back and Forward return to it.
 */
export async function begin(saved, { entry, reloaded = false, newEntry = false } = {}) {
  const { start, moves = [], undone = [], challenge = null, winnable = false, elapsed = 0, opening } = saved;
  const firstTable = await ask("table", { start, moves });
  if (newEntry) history.pushState(null, "");
  const last = reloaded ? null : (snapshot() ?? storage.load("sessionStorage") ?? storage.load("localStorage"));
  replaced = storage.hasMoves(last) ? last : null;
  table = firstTable;
  game = { start, moves, undone, challenge, winnable, opening, entry: entry ?? Math.random().toString(36).slice(2) };
  updateAddress();
  clock.set(elapsed);
  if (!reloaded) storage.saveAsLast(snapshot(), { replaces: replaced });
  closeDialog();
  show({ fresh: true });
  greet();
}

/** Update the address, so that a reload opens this game instead of an earlier link or history entry. */
export function updateAddress() {
  // Browsers limit how often a page may change its address.
  if (history.state?.entry === game.entry && !location.hash) return;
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
  const goal = `Build each suit from King down to ${lowestRankName(table.rules)}`;
  if (!replaced) return `${verdict}${goal}. Tap a card to see where it can go`;
  const isKept = storage.isWorking() && storage.isListed(replaced);
  return verdict + (isKept ? "Your last game is kept, under New" : "A new game has started");
}

export function scoreInWords({ moves, seconds }) {
  return `${plural(moves, "move")} in ${clock.inWords(seconds)}`;
}

export function sayEnding(lastMove = "", offers = []) {
  if (table.won) say(`You won, with ${scoreInWords(score())}!`, "advice", [...offers, "winnable"]);
  else say(lastMove ? `${lastMove}. No move is left` : "No move is left", "advice", [...offers, "review", "winnable"]);
}

export function show({ fresh = false, move = null } = {}) {
  held = null;
  board.draw(table, { fresh });
  showHeading(game.start, game.moves.length);
  // The `disabled` attribute would take the keyboard focus away from the button.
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

function setMoves(moves, undone) {
  const continues = game;
  game = { ...game, moves, undone };
  updateAddress();
  abandonSearch(); // The answer would describe the previous position.
  storage.saveAsLast(snapshot(), { continues });
}

/** Play a move, or tell the player why it is illegal. Return whether the move was played. */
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
  setMoves([...game.moves, move], undone);
  show({ move });
  if (table.legal.length) {
    say(describeMove(move, before, table));
  } else {
    sayEnding(describeMove(move, before, table));
    events.dispatchEvent(new Event("ended"));
  }
  return true;
}

export async function undo() {
  if (!game.moves.length) return;
  const [moves, move] = [game.moves.slice(0, -1), game.moves.at(-1)];
  table = await ask("table", { start: game.start, moves });
  setMoves(moves, [...game.undone, move]);
  show();
  say(`Undone: ${moveInWords(move)}`);
}

export async function redo() {
  if (game.undone.length) await attempt(game.undone.at(-1), game.undone.slice(0, -1));
}

/** Return the columns that a card can legally move to, from left to right. */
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

export function release() {
  held = null;
  board.clearMarks();
  say("");
}

/** Handle a tap or Enter on a column. `card` is the face-up card that was tapped, if any. */
export async function tap(column, card) {
  if (card && board.columnOf(card) < 0) return; // The card left the table while this tap was queued.
  if (card) column = board.columnOf(card);
  if (!held) return card && pickUp(card);
  if (card === held) {
    if (outlined.length) return attempt(moveOf(card, outlined[0]));
    release();
    return say(withSymbols(`${card} has nowhere to go now`), "refusal");
  }
  if (column === board.columnOf(held)) return card ? pickUp(card) : release();
  // If the move is illegal but the tapped card can move, the player probably meant to pick that card up instead.
  if (!(await attempt(moveOf(held, column))) && card && targetsOf(card).length) hold(card);
}
