// Saved games.
//
// sessionStorage holds this tab's game, and the game at each entry of the tab's history. localStorage, which all
// tabs share, holds the game that was played last and a list of earlier games.
//
// Each saved game states its own format, because a list can mix formats. Format 1 has no `format_version` and no
// `won`. The names of the keys never change.

const FORMAT_VERSION = 2;
const KEY = "scorpion-game-1";
const EARLIER_KEY = "scorpion-earlier-games-1";
const MAX_EARLIER = 20;

// Values that the browser refused, because its storage is blocked or full. They last until the page is unloaded.
const unsaved = { localStorage: new Map(), sessionStorage: new Map() };

function read(storage, key) {
  try {
    return JSON.parse(unsaved[storage].get(key) ?? window[storage].getItem(key));
  } catch {
    return null;
  }
}

function write(storage, key, value) {
  const text = JSON.stringify(value);
  try {
    window[storage].setItem(key, text);
    unsaved[storage].delete(key);
  } catch {
    unsaved[storage].set(key, text);
  }
}

/** Return whether the browser has stored everything that was saved, so that it will survive a reload. */
export function isWorking() {
  return Object.values(unsaved).every((values) => !values.size);
}

/** Return `game` in the current format, with its time in milliseconds and whether it is won. */
export function record(game, { elapsed, won }) {
  return { ...game, format_version: FORMAT_VERSION, won, elapsed };
}

/** Check only the shape of a saved game. The server checks its start and its moves. */
function isValid(game) {
  return typeof game?.start?.rules === "string" && [game.moves, game.undone].every(Array.isArray) && game.elapsed >= 0;
}

function identity(game) {
  return game && JSON.stringify([game.start, game.moves, game.undone]);
}

export function hasMoves(game) {
  return Boolean(game?.moves.length || game?.undone.length);
}

/** Return this tab's game from "sessionStorage" or the last game played from "localStorage", or null. */
export function load(storage, key = KEY) {
  const game = read(storage, key);
  return isValid(game) ? game : null;
}

/** Return the game that was left at an entry of this tab's history, or null. */
export function loadEntry(entry) {
  const own = load("sessionStorage");
  return own?.entry === entry ? own : load("sessionStorage", `${KEY}-${entry}`);
}

function loadEarlier() {
  return [read("localStorage", EARLIER_KEY)].flat().filter(isValid);
}

/** Return the saved games of all tabs, most recent first, except those given. */
export function otherGames(...except) {
  return distinct([load("localStorage"), ...loadEarlier()], except);
}

export function isListed(game) {
  return otherGames().map(identity).includes(identity(game));
}

function distinct(games, except) {
  const seen = new Set(except.map(identity));
  return games.filter(hasMoves).filter((game) => {
    const isNew = !seen.has(identity(game));
    seen.add(identity(game));
    return isNew;
  });
}

/** Save this tab's game when no move was made. This never overwrites a game that another tab has played since. */
export function save(game) {
  const [own, last] = [load("sessionStorage"), load("localStorage")];
  if (own?.entry && own.entry !== game.entry) write("sessionStorage", `${KEY}-${own.entry}`, own);
  write("sessionStorage", KEY, game);
  if (identity(last) === identity(game) && last.elapsed < game.elapsed) write("localStorage", KEY, game);
}

/**
 * Save `game` as the last game played. `continues` is the state of the same game before a move, which is discarded.
 * `replaces` is a different game, which joins the earlier games. A full list drops its oldest won game, or its
 * oldest game if none is won.
 */
export function saveAsLast(game, { continues, replaces }) {
  const earlier = distinct([replaces, ...otherGames()], [game, continues]);
  while (earlier.length > MAX_EARLIER) {
    const oldestWon = earlier.findLastIndex(({ won }) => won);
    earlier.splice(oldestWon < 0 ? earlier.length - 1 : oldestWon, 1);
  }
  write("localStorage", EARLIER_KEY, earlier);
  write("localStorage", KEY, game);
}

/** Convert the shared games of format 1. `isWon` is an asynchronous function of a saved game. */
export async function upgrade(isWon) {
  const upgraded = new Map();
  for (const game of otherGames().filter((game) => !game.format_version)) {
    upgraded.set(identity(game), record(game, { elapsed: game.elapsed, won: await isWon(game) }));
  }
  if (!upgraded.size) return;
  // The games are read again, because another tab may have saved a game in the meantime.
  const newest = (game) => upgraded.get(identity(game)) ?? game;
  write("localStorage", EARLIER_KEY, loadEarlier().map(newest));
  write("localStorage", KEY, newest(load("localStorage")));
}
