// Saves a chart as a PNG. An SVG image may hold HTML, so the browser draws it as it does the page.

import { div, element, rem } from "../dom.js";

const [MARGIN, SHARPEST, LARGEST] = [16, 3, 16_000]; // pixels; times the screen's size; pixels

// Gives the chart a button that saves it. Away from the page, a picture must say what it is of.
export function saveable(chart, name, ofTheInput = true) {
  const button = element("button", { className: "save", title: "Save as a picture" }, "↓");
  button.ariaLabel = `Save as a picture: ${name}`;
  button.onclick = async () => {
    const card = chart.closest(".model");
    const model = `${card.querySelector("h2").textContent}, training step ${card.dataset.step}`;
    const shows = ofTheInput && card.dataset.input ? `${name}. Input: ${card.dataset.input}` : name;
    const download = `${`${model} ${name}`.replace(/[^\p{L}\p{N}]+/gu, "-").toLowerCase()}.png`;
    const heading = div("saved-title", element("b", {}, model), div("", shows));
    element("a", { download, href: await pictureOf(chart, heading) }).click();
  };
  chart.classList.add("saveable");
  chart.append(button);
  return chart;
}

// A copy with nothing to click and nothing scrolled away. A canvas must become an image.
function stillCopy(chart) {
  const copy = chart.cloneNode(true);
  const canvases = chart.querySelectorAll("canvas");
  for (const [i, canvas] of copy.querySelectorAll("canvas").entries()) {
    const image = element("img", { src: canvases[i].toDataURL() });
    image.style.cssText = canvas.style.cssText;
    canvas.replaceWith(image);
  }
  for (const part of copy.querySelectorAll(".save, .cursor, .cut")) part.remove();
  const hidden = [...chart.querySelectorAll(".paper, .track")].map(
    (part) => part.scrollWidth - part.clientWidth,
  );
  copy.style.width = `${chart.offsetWidth + Math.max(0, ...hidden)}px`;
  return copy;
}

async function pictureOf(chart, heading) {
  const frame = element("div", {}, heading, stillCopy(chart));
  frame.style.cssText = `width: max-content; padding: ${MARGIN}px; background: white`;
  await Promise.all([...frame.querySelectorAll("img")].map((image) => image.decode()));
  document.body.append(frame); // Only a part of the page has a size.
  const [width, height] = [frame.offsetWidth, frame.offsetHeight];
  frame.remove();
  frame.append(document.querySelector("style").cloneNode(true));
  const { color, fontFamily } = getComputedStyle(document.body);
  Object.assign(frame.style, { color, fontFamily, lineHeight: 1.4 });
  const svg =
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" ` +
    `style="font-size: ${rem()}px"><foreignObject width="100%" height="100%">` +
    `${new XMLSerializer().serializeToString(frame)}</foreignObject></svg>`;
  const image = element("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  await image.decode();
  const scale = Math.min(SHARPEST, LARGEST / Math.max(width, height));
  const canvas = element("canvas", { width: scale * width, height: scale * height });
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.toDataURL();
}
