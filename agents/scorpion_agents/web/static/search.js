// Slow requests. They run outside the task queue, one at a time, and are cancelled when the player moves on.

import { notify, clearMessages } from "./message.js";
import { askWithoutTimeout, enqueue, report } from "./server.js";

let current = null; // { request, stop }

/** Send a request to `route`. Unless it is abandoned first, queue `then` with the answer and the abort signal. */
export async function search(waitingText, route, fields, then) {
  const request = JSON.stringify([route, fields]);
  if (current?.request !== request) abandonSearch();
  notify(waitingText, "pending");
  if (current) return; // The same search is already running.
  const stop = new AbortController();
  current = { request, stop };
  try {
    const answer = await askWithoutTimeout(route, fields, stop.signal);
    await enqueue(() => !stop.signal.aborted && then(answer, stop.signal));
  } catch (error) {
    report(error);
  } finally {
    if (current?.stop === stop) current = null;
  }
}

/** Cancel the current search. The server stops when it sees the connection close. */
export function abandonSearch() {
  if (!current) return;
  current.stop.abort();
  clearMessages("pending");
  current = null;
}
