// A card's parts that scroll stay where they were, unless that would hide what is on show.

// Each part, what must be seen in it, and what covers its left edge.
const PARTS = [
  [".paper", ".picked", ".sheet > :is(.names, .pinned)"],
  [".track", ".now", null],
  [".table", "tr.present td.reads, tr.present:not(:has(.reads)) th", "th:first-child"],
];

export function keepingScroll(card, replace) {
  const before = PARTS.map(([part]) => card.querySelector(part));
  const places = before.map((part) => [part?.scrollLeft ?? 0, part?.scrollTop ?? 0]);
  replace();
  for (const [i, [selector, wanted, cover]] of PARTS.entries()) {
    const part = card.querySelector(selector);
    if (!part) continue;
    part.scrollTo(...places[i]);
    const frame = part.getBoundingClientRect();
    const target = part.querySelector(wanted).getBoundingClientRect();
    const covers = cover ? [...part.querySelectorAll(cover)] : [];
    const left = Math.max(frame.left, ...covers.map((x) => x.getBoundingClientRect().right));
    if (target.left < left || target.right > frame.right)
      part.scrollLeft += (target.left + target.right - left - frame.right) / 2;
    if (target.top < frame.top + target.height || target.bottom > frame.bottom)
      part.scrollTop += (target.top + target.bottom - frame.top - frame.bottom) / 2;
  }
}
