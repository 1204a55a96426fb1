// Taps and drags on the table.

import { columnOf, columns, pileOf, reserve, scrollDown, scrolls } from "./board.js";
import { moveOf } from "./cards.js";
import { isRepeatedPress } from "./double-clicks.js";
import * as play from "./game.js";
import { isShowing } from "./replay.js";
import { inTurn } from "./server.js";

const SLACK = 7; // pixels that a finger may slip in a tap

const board = document.getElementById("board");

let drag = null; // { start, card, x, y, begun }
let justDragged = false;

function onClick({ target, detail }) {
  if (justDragged && detail) return;
  if (target.dataset.more) return scrollDown();
  if (isShowing() || !play.table) return;
  const column = columns.indexOf(target.closest(".column"));
  const { card } = target.dataset;
  if (reserve.contains(target)) inTurn(() => play.attempt("deal"));
  // A double click moves the card that its first press picked up, and does nothing else.
  else if (isRepeatedPress) inTurn(() => card === play.held && play.tap(column, card));
  else if (column >= 0) inTurn(() => play.tap(column, card));
  else if (play.held) inTurn(play.letGo);
}

function onDown(event) {
  justDragged &&= drag !== null;
  if (isShowing() || !event.isPrimary || event.button || !event.target.matches(".column .card")) return;
  drag = { start: play.game.start, card: event.target.dataset.card, x: event.clientX, y: event.clientY, begun: false };
}

function onMove(event) {
  if (!drag || !event.isPrimary) return;
  const [across, down] = [event.clientX - drag.x, event.clientY - drag.y];
  if (isStale()) return putBack();
  if (!drag.begun) {
    const isSwipe = event.pointerType !== "mouse" && scrolls() && Math.abs(down) > Math.abs(across);
    if (isSwipe || Math.hypot(across, down) < SLACK) return;
    drag.begun = justDragged = true;
  }
  if (play.held !== drag.card) play.pickUp(drag.card); // also after an earlier move has been drawn
  for (const face of pileOf(drag.card)) {
    face.classList.add("dragged");
    face.style.translate = `${across}px ${down}px`;
  }
}

function onUp(event) {
  if (!drag || !event.isPrimary) return;
  if (!drag.begun || isStale()) return putBack();
  const { card } = drag;
  const box = pileOf(card)[0].getBoundingClientRect();
  if (!isOverColumns(event, box)) return putBack();
  const column = landing(card, box);
  drag = null;
  inTurn(async () => {
    if (column !== undefined && column !== columnOf(card)) return play.attempt(moveOf(card, column));
    play.show();
    if (columnOf(card) >= 0) play.pickUp(card); // a drag that goes nowhere counts as a tap
  });
}

/** Whether the card, or its whole game, has left the table since it was pressed. */
function isStale() {
  return isShowing() || play.game.start !== drag.start || columnOf(drag.card) < 0;
}

/** End a drag with no move, and with nothing in hand. */
function putBack() {
  const begun = drag?.begun;
  drag = null;
  if (!begun) return;
  inTurn(() => {
    if (isShowing()) return;
    play.show();
    play.letGo();
  });
}

/** Whether the pointer is on the table, and the card more on the columns than on the shelf above them. */
function isOverColumns({ clientX: x, clientY: y }, card) {
  const { left, right, top, bottom } = board.getBoundingClientRect();
  const onTable = left <= x && x <= right && top <= y && y <= bottom;
  return onTable && card.top + card.height / 2 > columns[0].getBoundingClientRect().top;
}

/** The column that a dropped card is meant for: one that takes it if it touches any, or else the nearest. */
function landing(card, box) {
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
  for (const type of ["pointercancel", "blur", "contextmenu"]) window.addEventListener(type, putBack);
  window.addEventListener("keydown", ({ key }) => key === "Escape" && putBack());
}
