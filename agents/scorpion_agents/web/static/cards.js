// The appearance and the names of cards and moves. A card is text such as "TH", and a move is "TH>3" or "deal".

const RANKS = [..."A23456789TJQK"];
export const SUITS = [..."CDHS"];
export const SUIT_NAMES = { C: "clubs", D: "diamonds", H: "hearts", S: "spades" };

const SYMBOLS = { C: "♣", D: "♦", H: "♥", S: "♠" };
const RANK_NAMES = { A: "Ace", T: "10", J: "Jack", Q: "Queen", K: "King" };
const NOT_AN_EMOJI = "\ufe0e";

let artwork;

/** Store the card artwork that the server sends, which is also used in the library's own pictures. */
export function useArtwork({ suits, art }) {
  artwork = { suits, art };
}

/** Return the ranks that are in the deck under these rules, lowest first. */
export function ranksOf(rules) {
  return RANKS.slice(-rules.ranks);
}

export function rankName(rank) {
  return RANK_NAMES[rank] ?? rank;
}

export function lowestRankName(rules) {
  return rankName(ranksOf(rules)[0]);
}

export function element(tag, className = "", ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function drawing(className, ...paths) {
  return shape("svg", { class: className, viewBox: "0 0 100 100", "aria-hidden": true }, ...paths);
}

export function suitIcon(suit) {
  return drawing("suit", shape("path", { d: artwork.suits[SUITS.indexOf(suit)] }));
}

export function cardElement(card, tag = "button") {
  const [rank, suit] = card;
  const marks = artwork.art[card].map(([d, fill, x, y, scale]) =>
    shape("path", { d, fill, transform: `translate(${x} ${y}) scale(${scale}) translate(-50 -50)` }),
  );
  const index = element("span", "index", rank.replace("T", "10"), suitIcon(suit));
  const made = element(tag, "DH".includes(suit) ? "card red" : "card", index, drawing("art", ...marks));
  made.setAttribute("aria-label", `${rankName(rank)} of ${SUIT_NAMES[suit]}`);
  made.dataset.card = card;
  return made;
}

export function moveOf(card, column) {
  return `${card}>${column + 1}`;
}

/** Return the card and the zero-based column of any move except "deal". */
export function partsOf(move) {
  return { card: move.slice(0, 2), column: move[3] - 1 };
}

export function moveInWords(move) {
  return move === "deal" ? "deal the reserve" : withSymbols(move);
}

/** Rewrite every card and move in `text` for display. For example, "TH>3" becomes "10♥ to column 3". */
export function withSymbols(text, arrow = " to column ") {
  return text.replace(
    /\b([2-9TJQKA])([CDHS])\b(>?)/g,
    (_, rank, suit, isMove) => rank.replace("T", "10") + SYMBOLS[suit] + NOT_AN_EMOJI + (isMove ? arrow : ""),
  );
}
