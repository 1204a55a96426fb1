// The Study dialog, which analyses the player's game, shows an agent's game, and opens or saves replay files.

import { byId, onClick, openDialog } from "./dialogs.js";
import * as play from "./game.js";
import { listed } from "./message.js";
import { offerVariant } from "./new-game.js";
import * as replay from "./replay.js";
import { search } from "./search.js";
import { ask, enqueue } from "./server.js";

const MAX_BYTES_SENT = 1024 * 1024 + 1; // This exceeds the server's limit, so that the server reports the error.

function review() {
  const own = play.progress();
  search("Analysing…", "review", own, (found, signal) => replay.open("Your game", { ...own, ...found }, { signal }));
}

function watch() {
  const { start } = play.game;
  const { value: agent, text: label } = byId("agent").selectedOptions[0];
  search(`Waiting for ${agent} to play…`, "watch", { start, agent }, (played, signal) =>
    replay.open(`Agent: ${label}`, { start, ...played }, { running: true, signal }),
  );
}

async function openFile(file) {
  const buffer = await file.slice(0, MAX_BYTES_SENT).arrayBuffer().catch(() => null);
  if (!buffer) throw new Error(`the browser cannot read ${file.name}`);
  const content = btoa(Array.from(new Uint8Array(buffer), (byte) => String.fromCharCode(byte)).join(""));
  search("Analysing…", "replay", { content, name: `“${file.name}”` }, (found, signal) => {
    offerVariant(found.start.rules);
    return replay.open(file.name, found, { signal });
  });
}

async function download() {
  const { text } = await ask("download", play.progress());
  const anchor = document.createElement("a");
  anchor.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  anchor.download = `scorpion-${play.game.start.deal?.replace(":", "-") ?? "game"}.json`;
  anchor.click();
  setTimeout(URL.revokeObjectURL, 60_000, anchor.href);
}

/** Open the dialog, offering only the agents that can play this variant. */
function openStudy(labels) {
  const [choice, { agents }] = [byId("agent"), play.table];
  const chosen = agents.includes(choice.value) ? choice.value : "planner";
  choice.replaceChildren(...agents.map((name) => new Option(labels[name], name, false, name === chosen)));
  const others = Object.keys(labels).filter((name) => !agents.includes(name));
  byId("other-agents").textContent = others.length ? `These agents cannot play this variant: ${listed(others)}.` : "";
  openDialog("study");
}

export function listenForStudy(labels) {
  byId("open-study").addEventListener("click", () => openStudy(labels));
  for (const id of ["review", "stuck-review", "offer-review"]) onClick(id, review);
  onClick("watch", watch);
  onClick("download", download);
  byId("open-replay").addEventListener("click", () => byId("replay-file").click());
  byId("replay-file").addEventListener("change", ({ target }) => {
    const [file] = target.files;
    if (file) enqueue(() => openFile(file));
    target.value = ""; // This allows the same file to be chosen again.
  });
}
