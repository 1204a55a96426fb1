// The Share dialog, with links to the current deal.

import { byId, onClick, openDialog } from "./dialogs.js";
import * as play from "./game.js";
import { notify } from "./message.js";
import { ask } from "./server.js";

export async function link(score) {
  const shared = await ask("share", { start: play.game.start, score });
  return `${location.origin}${location.pathname}#${shared.link}`;
}

async function openShare() {
  byId("deal-link").value = await link();
  byId("share-challenge").hidden = !play.table.won;
  if (play.table.won) byId("share-challenge-link").value = await link(play.score());
  openDialog("share");
}

async function copy(field) {
  field.select();
  try {
    await navigator.clipboard.writeText(field.value);
    notify("Copied");
  } catch {
    // The clipboard API is unavailable on a page that another machine serves over plain HTTP.
    notify(document.execCommand("copy") ? "Copied" : "The link is selected: copy it from there");
  }
}

export function listenForSharing() {
  onClick("open-share", openShare);
  for (const button of document.querySelectorAll("[data-copies]")) {
    button.addEventListener("click", () => copy(byId(button.dataset.copies)));
  }
}
