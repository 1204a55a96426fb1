// Saved games. Each tab keeps its own, and the tabs share the one played last and those before it.

const KEY = "scorpion-game-1";
const EARLIER_KEY = "scorpion-earlier-games-1";
const MAX_EARLIER = 20;

function read(storage, key) {
  try {
    return JSON.parse(window[storage].getItem(key));
  } catch {
    return null;
  }
}

function write(storage, key, value) {
  try {
    window[storage].setItem(key, JSON.stringify(value));
  } catch {
    // Storage is switched off or full. The game goes on, and only a reload would lose it.
  }
}

/** The server checks the start and the moves. */
function isWhole(game) {
  return typeof game?.start?.rules === "string" && [game.moves, game.undone].every(Array.isArray) && game.elapsed >= 0;
}

function identity(game) {
  return game && JSON.stringify([game.start, game.moves, game.undone]);
}

export function isUnderWay(game) {
  return Boolean(game?.moves.length || game?.undone.length);
}

/** This tab's game from "sessionStorage", or the one played last from "localStorage"; or null. */
export function load(storage, key = KEY) {
  const game = read(storage, key);
  return isWhole(game) ? game : null;
}

/** The game that was left at an entry of this tab's history, or null. */
export function loadEntry(entry) {
  const own = load("sessionStorage");
  return own?.entry === entry ? own : load("sessionStorage", `${KEY}-${entry}`);
}

/** The games under way in any tab, open or closed, the latest first, but for those given. */
export function otherGames(...except) {
  const earlier = [read("localStorage", EARLIER_KEY)].flat();
  return distinct([load("localStorage"), ...earlier], except);
}

function distinct(games, except) {
  const seen = new Set(except.map(identity));
  return games.filter((game) => isWhole(game) && isUnderWay(game) && !seen.has(identity(game)) && seen.add(identity(game)));
}

/** Save a game in which nothing was played, without touching what another tab has played since. */
export function save(game) {
  const [own, last] = [load("sessionStorage"), load("localStorage")];
  if (own?.entry && own.entry !== game.entry) write("sessionStorage", `${KEY}-${own.entry}`, own);
  write("sessionStorage", KEY, game);
  if (identity(last) === identity(game) && last.elapsed < game.elapsed) write("localStorage", KEY, game);
}

/** Make `game` the one played last. It `continues` the tab's game or `replaces` it, and no other is dropped. */
export function saveAsLast(game, { continues, replaces }) {
  const earlier = distinct([replaces, ...otherGames()], [game, continues]);
  write("localStorage", EARLIER_KEY, earlier.slice(0, MAX_EARLIER));
  write("localStorage", KEY, game);
}
