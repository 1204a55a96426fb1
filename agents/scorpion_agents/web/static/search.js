// Slow requests. They wait outside the turns, one at a time, and end as soon as the player does something else.

import { say } from "./message.js";
import { ask, inTurn, report } from "./server.js";

let current = null; // { request, stop, waitingText }

/** Ask `route`, and give the answer to `then` in its turn unless the search was abandoned first. */
export async function search(waitingText, route, fields, then) {
  const request = JSON.stringify([route, fields]);
  if (current?.request !== request) abandonSearch();
  say(waitingText, "advice");
  if (current) return; // a second click on the same button
  const stop = new AbortController();
  current = { request, stop, waitingText };
  try {
    const answer = await ask(route, fields, stop.signal);
    await inTurn(() => !stop.signal.aborted && then(answer));
  } catch (error) {
    if (!stop.signal.aborted) report(error);
  } finally {
    if (current?.stop === stop) current = null;
  }
}

/** Dropping the connection is what tells the server to stop. */
export function abandonSearch() {
  if (!current) return;
  current.stop.abort();
  if (document.getElementById("message").textContent === current.waitingText) say("");
  current = null;
}
