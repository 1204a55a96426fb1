// Asking the server, which alone knows the rules and the hidden cards.

import { say } from "./message.js";

/** The server understood, and said no. */
export class Refusal extends Error {}

export async function ask(route, fields = {}, signal = null) {
  let response, answer;
  try {
    const headers = { "Content-Type": "application/json" };
    response = await fetch(`api/${route}`, { method: "POST", headers, body: JSON.stringify(fields), signal });
    answer = response.status === 500 ? { error: "the server failed; its terminal says why" } : await response.json();
  } catch {
    throw new Error("the server does not answer; is scorpion play still running?");
  }
  if (!response.ok) throw new (response.status === 400 ? Refusal : Error)(answer.error);
  return answer;
}

export function report(error) {
  say(error.message, "refusal");
}

let lastTurn = Promise.resolve();
let waiting = 0;

/** Run `task` once the earlier ones are done, so that quick taps and keys each see the table as it then is. */
export function inTurn(task) {
  const board = document.getElementById("board");
  board.setAttribute("aria-busy", ++waiting > 0);
  lastTurn = lastTurn
    .then(task)
    .catch(report)
    .finally(() => board.setAttribute("aria-busy", --waiting > 0));
  return lastTurn;
}
