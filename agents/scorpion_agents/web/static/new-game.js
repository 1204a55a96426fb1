// The New dialog, which starts a game or returns to an earlier one.

import { element, moveInWords } from "./cards.js";
import * as clock from "./clock.js";
import { byId, onClick, openDialog, queueOnce } from "./dialogs.js";
import * as play from "./game.js";
import { plural } from "./message.js";
import { variantInWords } from "./rules.js";
import { search } from "./search.js";
import { ask } from "./server.js";
import * as storage from "./storage.js";

const ruleChanges = [...document.querySelectorAll("#new [type=checkbox]")];

/** Add these rules to the list of variants, without the changes that have a checkbox. Return the option's value. */
export function offerVariant(rules) {
  const variant = rules.split(",").filter((part) => !ruleChanges.some((box) => box.value === part)).join(",");
  const choice = byId("rules");
  if (![...choice.options].some(({ value }) => value === variant)) {
    choice.add(new Option(variantInWords({ rules: variant }), variant));
  }
  return variant;
}

function openNew() {
  const { rules } = play.game.start;
  for (const box of ruleChanges) box.checked = rules.split(",").includes(box.value);
  byId("rules").value = offerVariant(rules);
  listEarlierGames();
  byId("not-saving").hidden = storage.isWorking();
  openDialog("new");
}

function listEarlierGames() {
  const counts = new Map();
  const items = storage.otherGames(play.game).map((saved) => {
    const [title, details] = [titleOf(saved), detailsOf(saved)];
    const count = (counts.get(title + details) ?? 0) + 1;
    counts.set(title + details, count);
    // Different games can have the same description, so the later rows are numbered.
    const button = element("button", "", count > 1 ? `${title} (${count}) ` : `${title} `);
    if (saved.won) button.append(element("span", "won", "Won"));
    button.append(element("small", "", details));
    button.addEventListener("click", queueOnce(() => play.choose(saved)));
    return element("li", "", button);
  });
  byId("earlier-games").replaceChildren(...items);
  byId("earlier").hidden = !items.length;
}

function titleOf({ start, moves }) {
  return `${start.deal ? `Deal ${start.deal}` : "Custom position"}, ${plural(moves.length, "move")}`;
}

function detailsOf({ start, moves, undone, elapsed }) {
  const details = [variantInWords(start), clock.inWords(Math.floor(elapsed / 1000))];
  if (moves.length) details.push(`last move: ${moveInWords(String(moves.at(-1)))}`);
  if (undone.length) details.push(`${undone.length} undone`);
  return details.join(" · ");
}

function chosenRules() {
  return [byId("rules"), ...ruleChanges.filter((box) => box.checked)].map(({ value }) => value).join(",");
}

async function deal(number) {
  await play.choose({ start: await ask("new", { rules: chosenRules(), number }) });
}

function dealWinnable(rules) {
  search("Looking for a winnable deal…", "winnable", { rules }, (start) => play.choose({ start, winnable: true }));
}

function again() {
  const { start, challenge, winnable } = play.game;
  return play.choose({ start, challenge, winnable });
}

export function listenForNewGames() {
  byId("open-new").addEventListener("click", openNew);
  onClick("new-deal", () => deal());
  onClick("new-winnable", () => dealWinnable(chosenRules()));
  for (const id of ["won-new", "stuck-new", "offer-winnable"]) onClick(id, () => dealWinnable(play.game.start.rules));
  for (const id of ["new-again", "stuck-again"]) onClick(id, again);
  onClick("offer-back", () => play.replaced && play.choose(play.replaced));
  byId("by-number").addEventListener("submit", queueOnce(() => deal(byId("number").value)));
}
