// Stepping through a whole game, an agent's or a replay's. The player's own game waits meanwhile.

import * as board from "./board.js";
import { element, moveInWords, withSymbols } from "./cards.js";
import * as clock from "./clock.js";
import { closeDialog } from "./dialogs.js";
import * as play from "./game.js";
import { showHeading } from "./heading.js";
import { plural, say } from "./message.js";
import { newsOf } from "./news.js";
import { drawRisks, percent } from "./risks.js";
import { ask, inTurn } from "./server.js";

const MILLISECONDS_A_MOVE = 750;

const OUTCOMES = {
  lost_from_start: "Nobody could have won this deal.",
  still_winnable: "The game could still be won from its last position.",
  unknown: "The solver could not decide where, or whether, the game was lost.",
};
const BLAME = {
  provable: "The visible cards alone prove it fatal.",
  misjudged: "The visible cards favoured another move.",
  bad_luck: "It was bad luck: no move that would have saved it looked clearly better.",
};
const STOPS = {
  resigned: "The agent saw no way to win, and resigned.",
  step_limit: "The agent reached the limit on moves.",
  time_limit: "The agent ran out of thinking time.",
};

const part = (name) => document.getElementById(`replay-${name}`);

let replay = null; // { start, moves, outcome, losing, better, blame, judge, cost, risks, stopped }
let frames = []; // { number, played }: the table after each move, and once more before the losing one
let at = 0; // the frame on the table
let table = null;
let timer = null;
let slidTo = null; // a slide sends many events, and only the newest matters
let closing = null; // calls off this replay's requests

export function isShowing() {
  return replay !== null;
}

/** Nothing changes until the first table has come, so a failure leaves the page as it was. */
export async function open(title, shown, { running = false, signal }) {
  const startsAtLoss = !running && shown.losing !== null;
  const first = await tableAfter(shown, startsAtLoss ? shown.losing : 0, signal);
  closeDialog();
  play.letGo();
  [replay, slidTo, closing] = [shown, null, new AbortController()];
  frames = Array.from({ length: replay.moves.length + 1 }, (_, number) => ({ number, played: number }));
  if (replay.losing !== null) frames.splice(replay.losing + 1, 0, { number: replay.losing + 1, played: replay.losing });
  clock.run(false);
  showPanel(true);
  part("title").textContent = title;
  part("verdict").textContent = verdict();
  part("losing").hidden = replay.losing === null;
  part("step").max = replay.moves.length;
  part("moves").replaceChildren(...replay.moves.map(listItem));
  drawRisks(replay);
  part("run").focus();
  showFrame(startsAtLoss ? frameOf(replay.losing + 1) : 0, first, { fresh: true });
  showPlace();
  run(running);
}

export function close() {
  if (!replay) return;
  run(false);
  closing.abort();
  replay = null;
  showPanel(false);
  play.show({ fresh: true });
  say("");
  document.getElementById("open-study").focus();
}

function showPanel(visible) {
  document.getElementById("replay").hidden = !visible;
  document.body.classList.toggle("replay", visible);
}

function blameInWords({ blame, judge, cost }) {
  if (blame === "provable") return BLAME[blame];
  if (cost === null) return `${BLAME[blame]} The judge is ${judge}.`;
  if (!cost) return "It was bad luck: an exact search shows that it was the best play.";
  return `By an exact search, it cost ${Number((100 * cost).toPrecision(2))} points of the chance of winning.`;
}

/** The move that kept the game winnable is known from the hidden cards, and need not have looked better. */
function rescueInWords() {
  return replay.blame === "provable" ? "Better" : "With hindsight";
}

function verdict() {
  const { moves, outcome, losing, better, stopped } = replay;
  const sentences = [STOPS[stopped], OUTCOMES[outcome]];
  if (outcome === "won") sentences.push(`Won in ${plural(moves.length, "move")}.`);
  if (losing !== null) {
    sentences.push(`Move ${losing + 1}, ${moveInWords(moves[losing])}, lost the game.`, blameInWords(replay));
    if (better) sentences.push(`${rescueInWords()}: ${moveInWords(better)}.`);
  }
  return sentences.filter(Boolean).join(" ");
}

/** Return the first frame of a move. For the losing move, that frame shows the position before the move. */
function frameOf(number) {
  return frames.findIndex((frame) => frame.number === number);
}

function riskInWords(index) {
  return replay.risks[index] ? `, risk ${percent(replay.risks[index])}` : "";
}

function listItem(move, index) {
  const [losing, risk] = [index === replay.losing, replay.risks[index]];
  const text = withSymbols(move, " → ") + (losing ? " ?" : "");
  const button = element("button", losing ? "losing" : "", element("small", "", index + 1), text);
  if (risk) button.append(element("span", "risk", percent(risk).replace("under ", "<")));
  const label = `Move ${index + 1}: ${moveInWords(move)}${riskInWords(index)}${losing ? ", the losing move" : ""}`;
  button.setAttribute("aria-label", label);
  button.addEventListener("click", () => inTurn(() => stopAt(frameOf(index + 1))));
  return element("li", "", button);
}

function tableAfter({ start, moves }, played, signal) {
  return ask("table", { start, moves: moves.slice(0, played) }, signal);
}

async function goTo(wanted) {
  if (!replay) return;
  const next = Math.max(0, Math.min(wanted, frames.length - 1));
  try {
    showFrame(next, await tableAfter(replay, frames[next].played, closing.signal));
  } finally {
    showPlace();
  }
}

/** The slider follows the table, also when a request has failed, unless it has been slid on since. */
function showPlace() {
  if (slidTo === null) part("step").value = frames[at].played;
}

function showFrame(next, itsTable, { fresh = false } = {}) {
  const { number, played } = frames[next];
  const before = !fresh && frames[at].played === played - 1 ? table : null;
  [at, table] = [next, itsTable];
  board.draw(table, { fresh });
  showHeading(replay.start, `${played} of ${replay.moves.length}`);
  part("moves").querySelector("[aria-current]")?.removeAttribute("aria-current");
  const current = part("moves").children[number - 1]?.firstChild;
  current?.setAttribute("aria-current", "step");
  current?.scrollIntoView({ block: "nearest", inline: "center" });
  if (played < number) showLosingMove();
  else if (played) showMove(played - 1, before);
  else say("The start of the game");
}

/** What the move turned up is known only if the table `before` it was the last one shown. */
function showMove(index, before) {
  const move = replay.moves[index];
  board.markMove(move, "last");
  board.bringIntoView(move);
  const sentences = [
    `Move ${index + 1}${riskInWords(index)}: ${newsOf(move, before ?? table, table)}`,
    index === replay.losing && "That lost the game",
    !table.legal.length && (table.won ? "The game is won" : "No move is left"),
  ];
  say(sentences.filter(Boolean).join(". "));
}

function showLosingMove() {
  const { moves, losing, better } = replay;
  board.markMove(moves[losing], "losing");
  board.bringIntoView(moves[losing]);
  if (better) board.markMove(better, "better");
  const instead = better ? ` ${rescueInWords()}, in green: ${moveInWords(better)}.` : "";
  say(`The losing move, in red: ${moveInWords(moves[losing])}${riskInWords(losing)}.${instead}`, "advice");
}

function stopAt(wanted) {
  run(false);
  return goTo(wanted);
}

function run(wanted) {
  clearTimeout(timer);
  timer = wanted && at < frames.length - 1 ? setTimeout(inTurn, MILLISECONDS_A_MOVE, advance) : null;
  part("run").textContent = timer ? "Pause" : "Play";
}

async function advance() {
  if (!timer) return; // paused while this waited its turn
  await goTo(at + 1).catch((error) => {
    run(false);
    throw error;
  });
  run(timer !== null); // or paused since
}

async function resume() {
  if (at === frames.length - 1) await goTo(0);
  run(true);
}

/** The slider counts the moves played, so that it reaches the positions both before and after the losing move. */
function slide() {
  const wanted = frames.findLastIndex(({ played }) => played === slidTo);
  slidTo = null;
  if (wanted >= 0 && wanted !== at) return stopAt(wanted);
}

export function taskFor({ key, target, altKey }) {
  if (key === "Escape") return close;
  if (altKey || target === part("step")) return null; // the slider has the same keys
  return {
    ArrowLeft: () => stopAt(at - 1),
    ArrowRight: () => stopAt(at + 1),
    Home: () => stopAt(0),
    End: () => stopAt(Infinity),
  }[key];
}

export function listenToReplayControls() {
  const tasks = {
    back: () => stopAt(at - 1),
    on: () => stopAt(at + 1),
    losing: () => stopAt(frameOf(replay.losing + 1)),
  };
  for (const [name, task] of Object.entries(tasks)) {
    part(name).addEventListener("click", () => inTurn(() => replay && task()));
  }
  // Closing and pausing need no server, and so wait for none.
  part("close").addEventListener("click", close);
  part("run").addEventListener("click", () => (timer ? run(false) : inTurn(() => replay && resume())));
  part("step").addEventListener("input", ({ target }) => {
    slidTo = target.valueAsNumber;
    inTurn(() => replay && slide());
  });
}
