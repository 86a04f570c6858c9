// Making and finding elements.

export const byId = (id) => document.getElementById(id);
export const div = (className, ...children) => element("div", { className }, ...children);
export const title = (text, hint) => element("h3", {}, text, " ", element("small", {}, hint));
export const note = (text) => element("p", { className: "note" }, text);
export const sentence = (text) => element("p", { className: "sentence" }, text);
export const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);
export const cards = [...document.querySelectorAll(".model")];

// Text only ever goes in as text, never as markup.
export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

// Writing the same text again would drop a selection or a click.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}
