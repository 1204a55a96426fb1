// Draws each move's risk as a bar above the replay's slider.

import { element } from "./cards.js";

const MIN_SCALE = 0.2; // The scale has a minimum, so that small risks do not look large.

export function percent(risk) {
  return risk > 0 && risk < 0.01 ? "under 1%" : `${Math.round(100 * risk)}%`;
}

/** Draw the bars. `risks` covers only the moves that were made while the game was still winnable. */
export function drawRisks({ moves, risks, losing }) {
  const most = Math.max(0, ...risks);
  const bars = risks.flatMap((risk, index) => {
    if (!risk) return [];
    const bar = element("span", index === losing ? "losing" : "");
    bar.title = `Move ${index + 1}: risk ${percent(risk)}`;
    bar.style.left = `${(100 * (index + 1)) / moves.length}%`;
    bar.style.height = `${(100 * risk) / Math.max(most, MIN_SCALE)}%`;
    return [bar];
  });
  const chart = document.getElementById("replay-risks");
  chart.style.setProperty("--moves", moves.length);
  chart.replaceChildren(...bars);
  chart.hidden = !most;
  const key = document.getElementById("replay-risk-key");
  key.textContent = most
    ? `Bars: each move's risk of losing, up to ${percent(most)}.`
    : "No move showed any risk of losing.";
  key.hidden = !risks.length;
}
