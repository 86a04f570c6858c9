// All that the page is told as it starts, by `Session.boot` in session.py.

export const boot = JSON.parse(document.getElementById("boot").textContent);
export const IGNORED = -100; // a label that does not count
export const tokenName = (token) => boot.classes[token];
export const visible = (symbol) => (symbol.trim() ? symbol : "␣"); // A space could not be seen.
