// The line that tells the player what happened, and the buttons offered beside it. It is only ever set as text.

/** `tone` is "refusal", "advice" or nothing. An open dialog covers the page's line, and has its own. */
export function say(text, tone = "", offers = []) {
  const inDialog = document.querySelector("dialog[open] .problem");
  const line = inDialog ?? document.getElementById("message");
  line.textContent = text && text[0].toUpperCase() + text.slice(1) + (/[.!?…]$/.test(text) ? "" : ".");
  for (const name of ["refusal", "advice"]) line.classList.toggle(name, name === tone);
  if (inDialog) line.scrollIntoView({ block: "nearest" }); // on a small screen a dialog scrolls
  else offer(offers);
}

function offer(names) {
  for (const button of document.querySelectorAll("#offers button")) {
    const hidden = !names.includes(button.id.replace("offer-", ""));
    if (hidden && button === document.activeElement) document.querySelector("#table [tabindex='0']").focus();
    button.hidden = hidden;
  }
}

export function plural(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}
