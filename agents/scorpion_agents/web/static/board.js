// Draws the table that the server describes.

import { SUITS, SUIT_NAMES, cardElement, element, partsOf, ranksOf, suitIcon } from "./cards.js";
import { plural } from "./message.js";
import { glide, measure } from "./motion.js";

const MAX_WIDTH = 124;
const SHELF_PLACES = 7; // The reserve takes one place, the score to beat two, and the finished suits four.
// A strip is the visible part of a covered card. If a column needs thinner strips than this, the board scrolls.
const MIN_STRIP = 13;
const SIGN_HEIGHT = 32; // This is the height of the "more" sign in table.css.

const board = document.getElementById("board");
const tableElement = document.getElementById("table");
const shelf = document.getElementById("shelf");
const finished = document.getElementById("finished");
export const reserve = document.getElementById("reserve");
export let columns = [];

// Each card keeps one element for the whole session, so that its moves can be animated.
const cardElements = new Map();
let shown = null;

function card(name) {
  if (!cardElements.has(name)) cardElements.set(name, cardElement(name));
  return cardElements.get(name);
}

/** Return the index of the column that holds a face-up card, or -1. */
export function columnOf(name) {
  return shown.columns.findIndex((column) => column.cards.includes(name));
}

/** Return the elements of a card and of the cards that lie on it. */
export function pileOf(name) {
  const cards = shown.columns[columnOf(name)]?.cards ?? [];
  return cards.slice(cards.indexOf(name)).map(card);
}

/** Draw `table`. Cards slide from their previous places, or from the reserve if `fresh` is set. */
export function draw(table, { fresh = false } = {}) {
  const before = fresh ? new Map() : measure(tableElement.querySelectorAll(".card"));
  const dealt = fresh || (shown?.reserve && !table.reserve);
  shown = table;
  for (const face of cardElements.values()) {
    face.classList.remove("dragged", "end");
    face.removeAttribute("style");
    face.tabIndex = -1;
  }
  if (columns.length !== table.columns.length) {
    columns = table.columns.map(() => element("div", "column"));
    document.getElementById("columns").replaceChildren(...columns);
  }
  drawShelf(table);
  table.columns.forEach(drawColumn);
  fit();
  clearMarks();
  glide(tableElement.querySelectorAll(fresh ? ".column :is(.card, .back)" : ".card"), before, dealt ? reserve : null);
}

function drawShelf(table) {
  reserve.replaceChildren(...Array.from({ length: table.reserve ? 3 : 0 }, () => element("span", "back")));
  reserve.setAttribute("aria-label", table.reserve ? "Reserve: deal its three cards" : "Reserve: already dealt");
  const slots = SUITS.map((suit) => {
    const done = table.finished.includes(suit);
    const run = done && table.lifts ? ranksOf(table.rules).map((rank) => card(rank + suit)) : [];
    return element("div", done ? "slot done" : "slot", suitIcon(suit), ...run);
  });
  finished.replaceChildren(...slots);
  const names = table.finished.map((suit) => SUIT_NAMES[suit]).join(", ");
  finished.setAttribute("aria-label", `Finished suits: ${names || "none"}`);
}

function drawColumn({ hidden, cards }, index) {
  const pieces = [...Array.from({ length: hidden }, () => element("span", "back")), ...cards.map(card)];
  if (!cards.length) {
    pieces.push(element("button", "slot"));
    pieces[0].tabIndex = -1;
    pieces[0].setAttribute("aria-label", "Empty column");
  }
  pieces.at(-1).classList.add("end");
  columns[index].replaceChildren(...pieces, element("span", "target"));
  columns[index].setAttribute("role", "group");
  const faceDown = hidden ? `, ${plural(hidden, "card")} face down` : "";
  columns[index].setAttribute("aria-label", `Column ${index + 1}${faceDown}`);
}

function fullStripOf(width) {
  return Math.round(0.17 * width + 14);
}

function setCardWidth(part, width) {
  part.style.setProperty("--width", `${width}px`);
  part.style.setProperty("--full-strip", `${fullStripOf(width)}px`);
}

/** Size the cards to the window, and return the width of a card in a column. */
function sizeCards() {
  // The layout depends on the window's height, not the board's. Otherwise a longer message could change the layout
  // and move the columns from under the player's finger.
  const sharesScreen = document.body.classList.contains("replay") && innerWidth <= 800;
  const isLow = tableElement.classList.toggle("low", innerHeight <= (sharesScreen ? 760 : 480));
  const places = isLow ? columns.length + 1 : columns.length;
  const across = Math.min(board.clientWidth, Math.max(1.08 * board.clientHeight, 60 * places));
  const gap = Math.round(across / (across < 500 ? 90 : 56));
  const widest = Math.min(MAX_WIDTH, Math.max(60, board.clientHeight / 5));
  const widthFor = (count) => Math.floor(Math.min(widest, (across - (count + 1) * gap) / count));
  const width = widthFor(places);
  // Above fewer columns, the shelf has smaller cards, so that it is not much wider than the columns.
  const shelfScale = (columns.length + 1) / (SHELF_PLACES + 1);
  tableElement.style.setProperty("--gap", `${gap}px`);
  setCardWidth(tableElement, width);
  setCardWidth(shelf, isLow ? width : Math.min(widthFor(SHELF_PLACES), Math.round(shelfScale * width)));
  return width;
}

/** Size the cards, and overlap the cards of each column until it fits. */
function fit() {
  if (!shown) return;
  const width = sizeCards();
  const [height, fullStrip] = [1.4 * width, fullStripOf(width)];
  const room = board.clientHeight - columns[0].offsetTop - height - 4;
  shown.columns.forEach(({ hidden, cards }, index) => {
    const covered = Math.max(cards.length - 1, 1);
    const backStrip = Math.round((covered + 0.4 * hidden) * fullStrip <= room ? 0.4 * fullStrip : 5);
    const strip = Math.max(MIN_STRIP, Math.min(fullStrip, (room - hidden * backStrip) / covered));
    const pieces = [...columns[index].children].slice(0, -1); // The last child is the column's outline.
    let top = 0;
    pieces.forEach((piece, row) => {
      top = Math.round(Math.min(row, hidden) * backStrip + Math.max(row - hidden, 0) * strip);
      piece.style.top = `${top}px`;
    });
    columns[index].style.setProperty("--cards-height", `${top + height}px`);
    columns[index].style.minHeight = `${top + height + 4}px`;
    columns[index].style.setProperty("--strip", `${strip}px`);
  });
  board.classList.toggle("scrolls", Math.max(...columns.map(bottomOf)) > board.clientHeight);
  labelLongColumns();
}

/** Return a piece's distance from the top of the table, ignoring any drag or animation. */
function topOf(piece) {
  return piece.parentElement.offsetTop + piece.offsetTop;
}

function bottomOf(column) {
  return column.offsetTop + parseFloat(column.style.minHeight);
}

/** Label each column that runs off the screen with the number of its cards that cannot be read. */
function labelLongColumns() {
  const edge = board.scrollTop + board.clientHeight - MIN_STRIP - 6;
  for (const column of columns) {
    const tops = [...column.querySelectorAll(".card")].map(topOf);
    if (tops.at(-1) > edge) column.dataset.more = tops.filter((top) => top > edge + 6 - SIGN_HEIGHT).length;
    else delete column.dataset.more;
  }
}

new ResizeObserver(fit).observe(board);
board.addEventListener("scroll", labelLongColumns);

export function scrolls() {
  return board.classList.contains("scrolls");
}

export function scrollDown() {
  board.scrollTop += 0.8 * board.clientHeight;
}

/** Scroll to the card that a move names, or to the reserve. */
export function bringIntoView(move) {
  scrollTo(move === "deal" ? reserve : pileOf(partsOf(move).card)[0]);
}

/** Scroll just far enough to show a piece of a column. For any other element, scroll to the top. */
export function scrollTo(piece) {
  const top = columns.includes(piece?.parentElement) ? topOf(piece) : 0;
  const least = top + 2 * SIGN_HEIGHT - board.clientHeight;
  board.scrollTop = Math.min(Math.max(board.scrollTop, least), top);
}

export function clearMarks() {
  for (const piece of [reserve, ...columns, ...cardElements.values()]) {
    piece.classList.remove("held", "open", "last", "better", "losing", "stuck");
    piece.removeAttribute("aria-pressed");
  }
}

/** Highlight a card with its pile, and outline the `targets` columns. */
export function markHeld(name, targets) {
  for (const face of pileOf(name)) face.classList.add("held");
  card(name).setAttribute("aria-pressed", true);
  for (const column of targets) columns[column].classList.add("open");
}

/** Colour the named cards that are face up, and return their elements. */
export function markStuck(names) {
  const faces = names.filter((name) => columnOf(name) >= 0).map(card);
  for (const face of faces) face.classList.add("stuck");
  return faces;
}

/** Colour the pile and the destination of a move. `kind` is "last", "better" or "losing". */
export function markMove(move, kind) {
  if (move === "deal") return reserve.classList.add(kind);
  const { card: name, column } = partsOf(move);
  const pile = pileOf(name);
  // The losing move and the better move may share a pile, so those kinds colour only the card that moves.
  for (const piece of [...(kind === "last" ? pile : pile.slice(0, 1)), columns[column]]) piece.classList.add(kind);
}
