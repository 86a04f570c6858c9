// A card's parts that scroll stay where they were, unless that would hide what is on show.

// Each part, what must be seen in it, what should be if there is room, and what covers its left edge.
const PARTS = [
  [".paper", ".picked", ".source:not(.pinned)", ".sheet > :is(.names, .pinned)"],
  [".track", ".now", null, null],
  [".table", "tr.present td.reads, tr.present:not(:has(.reads)) th", null, "th:first-child"],
];

const boxesIn = (part, selector) =>
  selector ? [...part.querySelectorAll(selector)].map((x) => x.getBoundingClientRect()) : [];

// The left and the right edge of what can be seen.
function opening(part, cover) {
  const frame = part.getBoundingClientRect();
  return [Math.max(frame.left, ...boxesIn(part, cover).map((box) => box.right)), frame.right];
}

function bringIntoView(part, boxes, cover) {
  const [left, right] = opening(part, cover);
  const from = Math.min(...boxes.map((box) => box.left));
  const to = Math.max(...boxes.map((box) => box.right));
  if (from < left || to > right) part.scrollLeft += (from + to - left - right) / 2;
}

// A number with digits out of sight would read as another number.
function sayWhatIsHidden(part, cover) {
  const [left, right] = opening(part, cover);
  const cells = boxesIn(part, ".sheet > button:not(.pinned)");
  const sides = [
    cells.some((box) => box.left < left - 4) && "← more on the left",
    cells.some((box) => box.right > right + 4) && "more on the right →",
  ];
  part.nextElementSibling.textContent = sides.filter(Boolean).join(" · ");
}

export function keepingScroll(card, replace) {
  const before = PARTS.map(([part]) => card.querySelector(part));
  const places = before.map((part) => [part?.scrollLeft ?? 0, part?.scrollTop ?? 0]);
  replace();
  for (const [i, [selector, wanted, alsoWanted, cover]] of PARTS.entries()) {
    const part = card.querySelector(selector);
    if (!part) continue;
    part.scrollTo(...places[i]);
    const target = () => part.querySelector(wanted).getBoundingClientRect();
    bringIntoView(part, [target(), ...boxesIn(part, alsoWanted)], cover);
    bringIntoView(part, [target()], cover);
    const [frame, box] = [part.getBoundingClientRect(), target()];
    if (box.top < frame.top + box.height || box.bottom > frame.bottom)
      part.scrollTop += (box.top + box.bottom - frame.top - frame.bottom) / 2;
    if (selector !== ".paper") continue;
    part.onscroll = () => sayWhatIsHidden(part, cover);
    part.onscroll();
  }
}
