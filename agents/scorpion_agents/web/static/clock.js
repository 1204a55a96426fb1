// The game's timer, which pauses while the tab is hidden.

let elapsedBefore = 0;
let runningSince = null;
let running = false;

export function milliseconds() {
  return elapsedBefore + (runningSince === null ? 0 : performance.now() - runningSince);
}

export function seconds() {
  return Math.floor(milliseconds() / 1000);
}

export function set(elapsed) {
  [elapsedBefore, runningSince] = [elapsed, null];
  run(false);
}

export function run(wanted) {
  elapsedBefore = milliseconds();
  running = wanted;
  runningSince = running && !document.hidden ? performance.now() : null;
  show();
}

export function inWords(total) {
  const [hours, minutes, rest] = [Math.floor(total / 3600), Math.floor(total / 60) % 60, total % 60];
  const padded = (count) => String(count).padStart(2, "0");
  return hours ? `${hours}:${padded(minutes)}:${padded(rest)}` : `${minutes}:${padded(rest)}`;
}

function show() {
  document.getElementById("time").textContent = inWords(seconds());
}

setInterval(show, 250);
document.addEventListener("visibilitychange", () => run(running));
