// Card animations. Each card is first drawn in its new place, and then animated from its old one.

export const prefersReducedMotion = matchMedia("(prefers-reduced-motion: reduce)");

/** Return the current rectangle of each piece, even in mid-animation, and cancel the animations. */
export function measure(pieces) {
  const places = new Map([...pieces].map((piece) => [piece, piece.getBoundingClientRect()]));
  for (const piece of pieces) for (const animation of piece.getAnimations()) animation.cancel();
  return places;
}

/** Animate pieces from their rectangles `before`. A new piece comes from `source`, or flips over if there is none. */
export function glide(pieces, before, source) {
  if (prefersReducedMotion.matches) return;
  const origin = source?.getBoundingClientRect();
  let dealt = 0;
  for (const [piece, to] of measure(pieces)) {
    const from = before.get(piece) ?? origin;
    if (!from) {
      piece.animate({ scale: ["0 1", "1 1"] }, { duration: 220, easing: "ease-out" });
      continue;
    }
    const [across, down] = [from.left - to.left, from.top - to.top];
    if (Math.abs(across) + Math.abs(down) < 1) continue;
    // Only cards that change column are raised above the others.
    const zIndex = Math.abs(across) > 1 ? [4, 4] : ["auto", "auto"];
    piece.animate(
      { translate: [`${across}px ${down}px`, "0 0"], zIndex },
      {
        duration: piece.closest("#finished") ? 520 : 230,
        delay: before.has(piece) ? 0 : 7 * dealt++,
        easing: "cubic-bezier(0.2, 0.7, 0.3, 1)",
        fill: "backwards",
      },
    );
  }
}
