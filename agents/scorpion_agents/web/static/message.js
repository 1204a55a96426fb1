// The status line, and the buttons that are offered beside it. Messages are always inserted as text, never as HTML.

import { element } from "./cards.js";

/**
 * Show a message about the game. `tone` is "refusal", "advice" or empty. `offers` names the buttons to show, and
 * `proof` lists the steps that appear under "Why?".
 */
export function say(text, tone = "", offers = [], proof = []) {
  write(document.getElementById("message"), text, tone);
  document.getElementById("proof-steps").replaceChildren(...proof.map((step) => element("li", "", sentence(step))));
  document.getElementById("proof").open = false;
  show(document.getElementById("proof"), proof.length > 0);
  for (const button of document.querySelectorAll("#offers button")) {
    show(button, offers.includes(button.id.replace("offer-", "")));
  }
}

/**
 * Show a message about a request. `tone` is "pending", "fault" or empty. The offered buttons stay, so that the
 * player can try again. An open dialog covers the status line, so the message then appears in the dialog.
 */
export function notify(text, tone = "") {
  const inDialog = document.querySelector("dialog[open] .problem");
  write(inDialog ?? document.getElementById("message"), text, tone);
  inDialog?.scrollIntoView({ block: "nearest" }); // A dialog scrolls on a small screen.
}

/** Clear every message that has this tone. */
export function clearMessages(tone) {
  for (const line of document.querySelectorAll(`[data-tone="${tone}"]`)) write(line, "", "");
}

function write(line, text, tone) {
  line.textContent = text && sentence(text);
  line.dataset.tone = tone;
}

function sentence(text) {
  return text[0].toUpperCase() + text.slice(1) + (/[.!?…]$/.test(text) ? "" : ".");
}

function show(part, wanted) {
  if (!wanted && part.contains(document.activeElement)) document.querySelector("#table [tabindex='0']").focus();
  part.hidden = !wanted;
}

export function plural(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function listed(items) {
  return new Intl.ListFormat("en-GB").format(items.map(String));
}
