// Shows the variant, the deal and the move count above the table.

import { element } from "./cards.js";
import { variantOf } from "./rules.js";

export function showHeading(start, moves) {
  const { name, changes } = variantOf(start);
  document.getElementById("variant").textContent = name;
  document.getElementById("changes").replaceChildren(...changes.map((change) => element("li", "", change)));
  const deal = document.getElementById("deal");
  deal.textContent = deal.title = start.deal ?? "custom";
  document.getElementById("moves").textContent = moves;
}
