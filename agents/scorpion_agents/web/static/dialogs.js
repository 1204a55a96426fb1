// What all dialogs and their buttons share.

import { abandonSearch } from "./search.js";
import { inTurn } from "./server.js";

export const byId = (id) => document.getElementById(id);

export function onClick(id, task) {
  byId(id).addEventListener("click", () => inTurn(task));
}

export function openDialog(id) {
  abandonSearch();
  byId(id).querySelector(".problem")?.replaceChildren();
  byId(id).showModal();
}

export function closeDialog() {
  abandonSearch();
  document.querySelector("dialog[open]")?.close();
}

export function listenToDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.querySelector(".close").addEventListener("click", closeDialog);
    dialog.addEventListener("cancel", abandonSearch); // Escape, or a click outside
    dialog.setAttribute("closedby", "any");
  }
}
