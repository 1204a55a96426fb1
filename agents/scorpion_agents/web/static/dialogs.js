// Behaviour that all dialogs and their buttons share.

import { abandonSearch } from "./search.js";
import { enqueue } from "./server.js";

export const byId = (id) => document.getElementById(id);

/** Return a listener that queues `task`, and that ignores further events until the task has finished. */
export function queueOnce(task) {
  let queued = false;
  return async (event) => {
    event.preventDefault();
    if (queued) return;
    queued = true;
    await enqueue(task);
    queued = false;
  };
}

export function onClick(id, task) {
  byId(id).addEventListener("click", queueOnce(task));
}

export function openDialog(id) {
  closeDialog(); // The player may have opened another dialog while this one waited for the server.
  byId(id).querySelector(".problem")?.replaceChildren();
  byId(id).showModal();
}

export function closeDialog() {
  abandonSearch();
  document.querySelector("dialog[open]")?.close();
}

/** Close a dialog on a click outside it. The `closedby` attribute would also react to the rest of a double click. */
function closeOnClickOutside(dialog) {
  let pressedOutside = false;
  dialog.addEventListener("mousedown", ({ clientX: x, clientY: y }) => {
    const { left, right, top, bottom } = dialog.getBoundingClientRect();
    pressedOutside = x < left || x > right || y < top || y > bottom;
  });
  dialog.addEventListener("click", ({ target }) => pressedOutside && target === dialog && closeDialog());
}

export function listenToDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) {
    dialog.querySelector(".close").addEventListener("click", closeDialog);
    dialog.addEventListener("cancel", abandonSearch); // The browser sends this event for Escape.
    closeOnClickOutside(dialog);
  }
}
