// Makes a double click, a double tap or a held Enter key act only once.
//
// The first press often opens or closes a dialog, or moves a card, so the second press would land on a control that
// the player never aimed at. This module stops such a press before any other listener or the browser acts on it.

const CONTROLS = "button, summary, label";
const REPEATABLE = "#undo, #redo, #replay-back, #replay-on, .card";
const DOUBLE_TAP_MILLISECONDS = 400;
const DOUBLE_TAP_PIXELS = 24;

/** Whether the current press is the second or a later one of a double click or double tap. */
export let isRepeatedPress = false;

let firstTarget = null;
let lastPress = null;
let usesMouse = true;

/** Detect a double tap by time and distance, because some browsers report it as two single clicks. */
function isSecondTap({ timeStamp, clientX, clientY }) {
  if (usesMouse || !lastPress) return false;
  const distance = Math.hypot(clientX - lastPress.clientX, clientY - lastPress.clientY);
  return timeStamp - lastPress.timeStamp < DOUBLE_TAP_MILLISECONDS && distance < DOUBLE_TAP_PIXELS;
}

function targetOf(event) {
  return event.target.closest(CONTROLS) ?? event.target;
}

function actsOnce(target) {
  return target.matches(CONTROLS) && !target.matches(REPEATABLE);
}

function recordPress(event) {
  isRepeatedPress = event.detail > 1 || isSecondTap(event);
  if (!isRepeatedPress) firstTarget = targetOf(event);
  lastPress = event;
}

function dropRepeatedPress(event) {
  const isByKeyboard = event.detail === 0;
  isRepeatedPress = !isByKeyboard && (isRepeatedPress || event.detail > 1);
  if (isRepeatedPress && (targetOf(event) !== firstTarget || actsOnce(firstTarget))) drop(event);
}

function dropHeldEnter(event) {
  if (event.key === "Enter" && event.repeat && actsOnce(event.target)) drop(event);
}

function drop(event) {
  event.preventDefault();
  event.stopPropagation();
}

export function listenForDoubleClicks() {
  const listen = (type, listener) => document.addEventListener(type, listener, { capture: true });
  listen("pointerdown", ({ pointerType }) => (usesMouse = pointerType === "mouse"));
  listen("mousedown", recordPress); // Browsers also send this event for a tap.
  listen("mousedown", dropRepeatedPress);
  listen("click", dropRepeatedPress);
  listen("keydown", dropHeldEnter);
}
