// Each move's risk as a bar above its place on the replay's slider.

import { element } from "./cards.js";

const LEAST_SCALE = 0.2; // so that a game of small risks does not look like one of large ones

export function percent(risk) {
  return risk > 0 && risk < 0.01 ? "under 1%" : `${Math.round(100 * risk)}%`;
}

/** There is a risk for each move that was made while the game could be won. */
export function drawRisks({ moves, risks, losing }) {
  const most = Math.max(0, ...risks);
  const bars = risks.flatMap((risk, index) => {
    if (!risk) return [];
    const bar = element("span", index === losing ? "losing" : "");
    bar.title = `Move ${index + 1}: risk ${percent(risk)}`;
    bar.style.left = `${(100 * (index + 1)) / moves.length}%`;
    bar.style.height = `${(100 * risk) / Math.max(most, LEAST_SCALE)}%`;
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
