// Requests to the server, which alone knows the rules and the hidden cards, and the queue that orders them.

import { notify, clearMessages } from "./message.js";

const SLOW_MILLISECONDS = 1000; // After this long, the page says that it is waiting.
const TIMEOUT_MILLISECONDS = 30_000; // After this long, the page gives up, so that later tasks can run.

/** The server rejected the request as invalid, for example because a move is illegal. */
export class Refusal extends Error {}

/** Send a quick request, such as a move, with a timeout. Call this from a queued task, so that one runs at a time. */
export async function ask(route, fields = {}, signal = null) {
  const [sign, limit] = [document.getElementById("waiting"), new AbortController()];
  const timers = [
    setTimeout(() => sign.togglePopover(true), SLOW_MILLISECONDS),
    setTimeout(() => limit.abort(new Error("no answer")), TIMEOUT_MILLISECONDS),
  ];
  try {
    return await askWithoutTimeout(route, fields, AbortSignal.any([limit.signal, signal].filter(Boolean)));
  } finally {
    timers.forEach(clearTimeout);
    sign.togglePopover(false);
  }
}

/** Send a request that may take any amount of time, such as a search. */
export async function askWithoutTimeout(route, fields, signal = null) {
  let response, answer;
  try {
    const headers = { "Content-Type": "application/json" };
    response = await fetch(`api/${route}`, { method: "POST", headers, body: JSON.stringify(fields), signal });
    answer = response.status === 500 ? { error: "the server failed; see its terminal" } : await response.json();
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("the server does not answer; is scorpion play still running?");
  }
  if (!response.ok) throw new (response.status === 400 ? Refusal : Error)(answer.error);
  clearMessages("fault");
  return answer;
}

/** Show an error until the next request succeeds. A request that the player cancelled is not an error. */
export function report(error) {
  if (error.name !== "AbortError") notify(error.message, "fault");
}

let lastTask = Promise.resolve();
let waiting = 0;

/** Run `task` after all earlier tasks, so that each quick tap or key sees the result of the one before. */
export function enqueue(task) {
  const board = document.getElementById("board");
  board.setAttribute("aria-busy", ++waiting > 0);
  lastTask = lastTask
    .then(task)
    .catch(report)
    .finally(() => board.setAttribute("aria-busy", --waiting > 0));
  return lastTask;
}
