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
  bad_luck: "It was bad luck: the visible cards favoured no other move.",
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

export function isShowing() {
  return replay !== null;
}

export async function open(title, shown, { running = false } = {}) {
  closeDialog();
  play.letGo();
  replay = shown;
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
  await goTo(running || replay.losing === null ? 0 : frameOf(replay.losing + 1), { fresh: true });
  run(running);
}

export function close() {
  if (!replay) return;
  run(false);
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

function verdict() {
  const { moves, outcome, losing, better, stopped } = replay;
  const sentences = [STOPS[stopped], OUTCOMES[outcome]];
  if (outcome === "won") sentences.push(`Won in ${plural(moves.length, "move")}.`);
  if (losing !== null) {
    sentences.push(`Move ${losing + 1}, ${moveInWords(moves[losing])}, lost the game.`, blameInWords(replay));
    if (better) sentences.push(`Better: ${moveInWords(better)}.`);
  }
  return sentences.filter(Boolean).join(" ");
}

/** The list and the slider both go by a move's number. The losing move is shown before it is played. */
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

async function goTo(wanted, { fresh = false } = {}) {
  if (!replay) return;
  const next = Math.max(0, Math.min(wanted, frames.length - 1));
  const { number, played } = frames[next];
  const before = !fresh && frames[at].played === played - 1 ? table : null;
  table = await ask("table", { start: replay.start, moves: replay.moves.slice(0, played) });
  at = next;
  board.draw(table, { fresh });
  showHeading(replay.start, `${played} of ${replay.moves.length}`);
  if (!part("step").matches(":active")) part("step").value = number;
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
  const instead = better ? ` Better, in green: ${moveInWords(better)}.` : "";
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
  run(true);
}

async function toggle() {
  if (!timer && at === frames.length - 1) await goTo(0);
  run(!timer);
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
    close,
    run: toggle,
    back: () => stopAt(at - 1),
    on: () => stopAt(at + 1),
    losing: () => stopAt(frameOf(replay.losing + 1)),
  };
  for (const [name, task] of Object.entries(tasks)) {
    part(name).addEventListener("click", () => inTurn(() => replay && task()));
  }
  let slidTo = 0; // a slide sends many events, and only the newest matters
  part("step").addEventListener("input", ({ target }) => {
    slidTo = target.valueAsNumber;
    inTurn(() => replay && frameOf(slidTo) !== at && stopAt(frameOf(slidTo)));
  });
}
