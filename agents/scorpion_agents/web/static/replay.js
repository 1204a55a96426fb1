// The replay viewer, which steps through a recorded game. The player's own game is paused meanwhile.

import * as board from "./board.js";
import { element, moveInWords, withSymbols } from "./cards.js";
import * as clock from "./clock.js";
import { closeDialog } from "./dialogs.js";
import * as play from "./game.js";
import { showHeading } from "./heading.js";
import { plural, say } from "./message.js";
import { describeMove } from "./news.js";
import { drawRisks, percent } from "./risks.js";
import { ask, enqueue } from "./server.js";

const MILLISECONDS_PER_MOVE = 750;

const OUTCOMES = {
  lost_from_start: "Nobody could have won this deal.",
  still_winnable: "The game could still be won from its last position.",
  unknown: "The solver could not decide where, or whether, the game was lost.",
};
const BLAME = {
  provable: "The visible cards alone prove that this move loses.",
  misjudged: "The visible cards favoured another move.",
  bad_luck: "It was bad luck: no move that kept the game winnable looked clearly better.",
};
const STOPS = {
  resigned: "The agent saw no way to win, and resigned.",
  step_limit: "The agent reached the limit on moves.",
  time_limit: "The agent ran out of thinking time.",
};

const part = (name) => document.getElementById(`replay-${name}`);

let replay = null; // { start, moves, outcome, losing, better, blame, judge, cost, risks, stopped }
// A frame is { number, played }: the move that it describes, and the number of moves played. There is one frame for
// each position, and an extra frame that shows the losing move before it is played.
let frames = [];
let at = 0; // This is the index of the frame that is shown.
let table = null;
let timer = null;
let slidTo = null; // Dragging the slider sends many events, and only the newest value matters.
let closing = null; // This AbortController cancels the replay's requests when it closes.

export function isShowing() {
  return replay !== null;
}

/** Open a replay. The first table is fetched before anything changes, so a failure leaves the page as it was. */
export async function open(title, shown, { running = false, signal }) {
  const startsAtLoss = !running && shown.losing !== null;
  const first = await tableAfter(shown, startsAtLoss ? shown.losing : 0, signal);
  closeDialog();
  play.release();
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
  syncSlider();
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
  if (cost === null) return `${BLAME[blame]} The moves were compared by ${judge}.`;
  if (!cost) return "It was bad luck: an exact search shows that this move was the best play.";
  return `This move lowered the exact chance of winning by ${Number((100 * cost).toPrecision(2))} percentage points.`;
}

/** Label the move that kept the game winnable. It was found from the hidden cards, so it may not have looked better. */
function alternativeLabel() {
  return replay.blame === "provable" ? "Better" : "With hindsight";
}

function verdict() {
  const { moves, outcome, losing, better, stopped } = replay;
  const sentences = [STOPS[stopped], OUTCOMES[outcome]];
  if (outcome === "won") sentences.push(`Won in ${plural(moves.length, "move")}.`);
  if (losing !== null) {
    sentences.push(`Move ${losing + 1}, ${moveInWords(moves[losing])}, lost the game.`, blameInWords(replay));
    if (better) sentences.push(`${alternativeLabel()}: ${moveInWords(better)}.`);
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
  button.addEventListener("click", () => enqueue(() => stopAt(frameOf(index + 1))));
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
    syncSlider();
  }
}

/** Move the slider to the position that is shown, even after a failed request, unless the player has moved it again. */
function syncSlider() {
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

/** Mark and describe a move. Revealed cards are named only if the table `before` the move is given. */
function showMove(index, before) {
  const move = replay.moves[index];
  board.markMove(move, "last");
  board.bringIntoView(move);
  const sentences = [
    `Move ${index + 1}${riskInWords(index)}: ${describeMove(move, before ?? table, table)}`,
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
  const instead = better ? ` ${alternativeLabel()}, in green: ${moveInWords(better)}.` : "";
  say(`The losing move, in red: ${moveInWords(moves[losing])}${riskInWords(losing)}.${instead}`, "advice");
}

function stopAt(wanted) {
  run(false);
  return goTo(wanted);
}

function run(wanted) {
  clearTimeout(timer);
  timer = wanted && at < frames.length - 1 ? setTimeout(enqueue, MILLISECONDS_PER_MOVE, advance) : null;
  part("run").textContent = timer ? "Pause" : "Play";
}

async function advance() {
  if (!timer) return; // The replay was paused while this task was queued.
  await goTo(at + 1).catch((error) => {
    run(false);
    throw error;
  });
  run(timer !== null); // The replay may also have been paused during the request.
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
  if (altKey || target === part("step")) return null; // The slider handles these keys itself.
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
    part(name).addEventListener("click", () => enqueue(() => replay && task()));
  }
  // Closing and pausing need no request, so they skip the queue.
  part("close").addEventListener("click", close);
  part("run").addEventListener("click", () => (timer ? run(false) : enqueue(() => replay && resume())));
  part("step").addEventListener("input", ({ target }) => {
    slidTo = target.valueAsNumber;
    enqueue(() => replay && slide());
  });
}
