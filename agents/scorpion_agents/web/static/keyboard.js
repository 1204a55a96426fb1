// Keyboard controls. The table is a single tab stop, and the arrow keys move a cursor within it.

import { columnOf, columns, pileOf, reserve, scrollTo } from "./board.js";
import { partsOf } from "./cards.js";
import { closeDialog } from "./dialogs.js";
import * as play from "./game.js";
import { askForHint } from "./hint.js";
import * as replay from "./replay.js";
import { abandonSearch } from "./search.js";
import { enqueue } from "./server.js";

const table = document.getElementById("table");

let cursor = reserve;
let column = 0;
let hasFocus = false; // This is stored because drawing briefly removes the focused card from the page.
let byKeyboard = false; // This is true if the most recent input was a key.

function stopsIn(index) {
  return [...columns[index].querySelectorAll("button")];
}

function moveTo(stop, focus = true) {
  cursor.tabIndex = -1;
  cursor = stop;
  cursor.tabIndex = 0;
  column = Math.max(columns.indexOf(stop.parentElement), 0);
  if (!focus) return;
  // The browser would scroll to a card's position in mid-animation, or scroll the table from under a pointer.
  cursor.focus({ preventScroll: true });
  if (byKeyboard) scrollTo(cursor);
}

function afterDrawing({ detail: move }) {
  const moved = move && move !== "deal" ? pileOf(partsOf(move).card)[0] : null;
  const stays = cursor === reserve || columns.includes(cursor.parentElement);
  const keepFocus = hasFocus && !document.querySelector("dialog[open]");
  column = Math.min(column, columns.length - 1); // A new game may have fewer columns.
  moveTo(moved ?? (stays ? cursor : stopsIn(column).at(-1)), keepFocus);
}

/** Move the cursor to the card that a hint names, so that Enter plays the move. */
function afterHint({ detail: move }) {
  moveTo(move === "deal" ? reserve : pileOf(partsOf(move).card)[0]);
}

function cancel() {
  abandonSearch();
  play.release();
}

function sideways(step) {
  const next = (column + step + columns.length) % columns.length;
  if (play.held) return columnOf(play.held) === next ? pileOf(play.held)[0] : stopsIn(next).at(-1);
  const distance = (stop) => Math.abs(stop.offsetTop - (cursor === reserve ? 0 : cursor.offsetTop));
  return stopsIn(next).reduce((best, stop) => (distance(stop) < distance(best) ? stop : best));
}

function along(step) {
  const stops = [reserve, ...stopsIn(column)];
  return stops[stops.indexOf(cursor) + step] ?? cursor;
}

const ARROWS = {
  ArrowLeft: () => sideways(-1),
  ArrowRight: () => sideways(1),
  ArrowUp: () => along(-1),
  ArrowDown: () => along(1),
};

function taskFor({ key, ctrlKey, metaKey, shiftKey, altKey, repeat }) {
  if (altKey) return null;
  if (ctrlKey || metaKey) return { z: shiftKey ? play.redo : play.undo, y: play.redo }[key.toLowerCase()];
  if (key in ARROWS) return () => moveTo(ARROWS[key]());
  if (key === "Escape") return cancel;
  if (!table.contains(document.activeElement)) return null;
  if (key.toLowerCase() === "h") return askForHint;
  if (key !== "Enter") return null;
  if (repeat) return () => {}; // Otherwise, holding Enter would pick a card up and then move it.
  return () => (cursor === reserve ? play.attempt("deal") : play.tap(column, cursor.dataset.card));
}

function onKey(event) {
  const task = replay.isShowing() ? replay.taskFor(event) : taskFor(event);
  // The "No move left" dialog offers Undo, so the shortcut works there too.
  if (task === play.undo && document.getElementById("stuck").open) closeDialog();
  if (!task || !play.table || document.querySelector("dialog[open]")) return;
  event.preventDefault();
  if (task === replay.close) task(); // Closing needs no request, so it skips the queue.
  else enqueue(task);
}

export function listenToKeyboard() {
  play.events.addEventListener("drawn", afterDrawing);
  play.events.addEventListener("hinted", afterHint);
  document.addEventListener("keydown", onKey);
  document.addEventListener("keydown", () => (byKeyboard = true));
  document.addEventListener("pointerdown", () => (byKeyboard = false));
  document.addEventListener("focusin", ({ target }) => {
    hasFocus = target === reserve || columns.includes(target.parentElement);
    if (hasFocus) moveTo(target, false);
  });
}
