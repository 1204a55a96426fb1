// Handles taps and drags on the table.

import { columnOf, columns, pileOf, reserve, scrollDown, scrolls } from "./board.js";
import { moveOf } from "./cards.js";
import { isRepeatedPress } from "./double-clicks.js";
import * as play from "./game.js";
import { isShowing } from "./replay.js";
import { enqueue } from "./server.js";

const TAP_PIXELS = 7; // A finger may slip this far before a tap becomes a drag.

const board = document.getElementById("board");

let drag = null; // { start, card, x, y, begun }
let justDragged = false;

function onClick({ target, detail }) {
  if (justDragged && detail) return;
  if (target.dataset.more) return scrollDown();
  if (isShowing() || !play.table) return;
  const column = columns.indexOf(target.closest(".column"));
  const { card } = target.dataset;
  if (reserve.contains(target)) enqueue(() => play.attempt("deal"));
  // A double click moves the card that its first press picked up, and does nothing else.
  else if (isRepeatedPress) enqueue(() => card === play.held && play.tap(column, card));
  else if (column >= 0) enqueue(() => play.tap(column, card));
  else if (play.held) enqueue(play.release);
}

function onDown(event) {
  justDragged &&= drag !== null;
  if (isShowing() || !event.isPrimary || event.button || !event.target.matches(".column .card")) return;
  drag = { start: play.game.start, card: event.target.dataset.card, x: event.clientX, y: event.clientY, begun: false };
}

function onMove(event) {
  if (!drag || !event.isPrimary) return;
  const [across, down] = [event.clientX - drag.x, event.clientY - drag.y];
  if (isStale()) return cancelDrag();
  if (!drag.begun) {
    const isSwipe = event.pointerType !== "mouse" && scrolls() && Math.abs(down) > Math.abs(across);
    if (isSwipe || Math.hypot(across, down) < TAP_PIXELS) return;
    drag.begun = justDragged = true;
  }
  // This is checked on every event, because drawing an earlier move releases the held card.
  if (play.held !== drag.card) play.pickUp(drag.card);
  for (const face of pileOf(drag.card)) {
    face.classList.add("dragged");
    face.style.translate = `${across}px ${down}px`;
  }
}

function onUp(event) {
  if (!drag || !event.isPrimary) return;
  if (!drag.begun || isStale()) return cancelDrag();
  const { card } = drag;
  const box = pileOf(card)[0].getBoundingClientRect();
  if (!isOverColumns(event, box)) return cancelDrag();
  const column = dropColumn(card, box);
  drag = null;
  enqueue(async () => {
    if (column !== undefined && column !== columnOf(card)) return play.attempt(moveOf(card, column));
    play.show();
    if (columnOf(card) >= 0) play.pickUp(card); // A drag that ends on its own column counts as a tap.
  });
}

/** Return whether the card has left the table, or the game has changed, since the drag began. */
function isStale() {
  return isShowing() || play.game.start !== drag.start || columnOf(drag.card) < 0;
}

/** Cancel the drag, and release the card. */
function cancelDrag() {
  const begun = drag?.begun;
  drag = null;
  if (!begun) return;
  enqueue(() => {
    if (isShowing()) return;
    play.show();
    play.release();
  });
}

/** Return whether the pointer is on the table, and the card's centre is below the top of the columns. */
function isOverColumns({ clientX: x, clientY: y }, card) {
  const { left, right, top, bottom } = board.getBoundingClientRect();
  const onTable = left <= x && x <= right && top <= y && y <= bottom;
  return onTable && card.top + card.height / 2 > columns[0].getBoundingClientRect().top;
}

/** Return the nearest legal column that a dropped card overlaps, or else the nearest column that it overlaps. */
function dropColumn(card, box) {
  const distance = (column) => Math.abs(columns[column].getBoundingClientRect().left - box.left);
  const touched = [...columns.keys()].filter((column) => distance(column) < 0.8 * box.width);
  touched.sort((one, other) => distance(one) - distance(other));
  return touched.find((column) => play.targetsOf(card).includes(column)) ?? touched[0];
}

export function listenToPointer() {
  board.addEventListener("click", onClick);
  board.addEventListener("pointerdown", onDown);
  window.addEventListener("pointermove", onMove);
  window.addEventListener("pointerup", onUp);
  for (const type of ["pointercancel", "blur", "contextmenu"]) window.addEventListener(type, cancelDrag);
  window.addEventListener("keydown", ({ key }) => key === "Escape" && cancelDrag());
}
