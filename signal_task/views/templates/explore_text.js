// Inputs as people type them, as in tasks/text.py and tasks/numerals.py.

class Refusal extends Error {}

const jointOf = (symbols) => (symbols.every((symbol) => [...symbol].length === 1) ? "" : " ");
const withoutZeros = (digits) => digits.replace(/^0+(?=.)/, "");
const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

// Each symbol's index. Marks such as commas and brackets are skipped, unless they are symbols.
function readSymbols(text, symbols) {
  const used = symbols.join("");
  const marks = [..." \t\r\n,;[]()'\"‘’“”\ufeff\u200b\u00a0"].filter(
    (mark) => !used.includes(mark),
  );
  const gap = escaped(marks.join(""));
  const whole = symbols
    .filter((symbol) => symbol.includes(" "))
    .map((symbol) => `${escaped(symbol)}(?![^${gap}])|`);
  const word = jointOf(symbols) ? `${whole.join("")}[^${gap}]+?(?=$|[${gap}]|\\*\\d)` : `[^${gap}]`;
  const pattern = new RegExp(`(${word})${used.includes("*") ? "" : "(?:\\*(\\d+))?"}`, "gu");
  const plain = symbols.includes("_") ? text.replace(/(['"]) \1/g, "_") : text;
  return [...plain.matchAll(pattern)].flatMap(([, symbol, repeats = 1]) => {
    if (repeats > boot.longest + boot.signals) throw new Refusal(boot.tooLong);
    return Array(Number(repeats)).fill(symbolIndex(symbol, symbols));
  });
}

function symbolIndex(symbol, symbols) {
  const index = symbols.includes(symbol)
    ? symbols.indexOf(symbol)
    : symbols.findLastIndex((other) => [other.toLowerCase(), other.toUpperCase()].includes(symbol));
  if (index >= 0) return index;
  const noun = symbols.every((other) => /^[A-Z_]$/.test(other)) ? "letter" : "symbol";
  const known = symbols.length < 30 ? symbols : [...symbols.slice(0, 5), "…", symbols.at(-1)];
  throw new Refusal(`unknown ${noun} '${symbol}': this model knows ${known.join(", ")}`);
}

// The digits of each number, the highest first. The shorter numbers are padded with zeros.
function readNumbers(text, count, signs, base = 10) {
  const narrow = (wide) => String.fromCharCode(wide.charCodeAt(0) - 0xfee0);
  const typed = text
    .replace(/[\s\ufeff\u200b]/g, "")
    .replace(/[\uff01-\uff5e]/g, narrow)
    .replace(/=$/, "");
  const numbers = count > 1 ? typed.split(new RegExp([...signs].map(escaped).join("|"))) : [typed];
  const isNumber = (number) => new RegExp(`^[0-${base - 1}]+$`).test(number);
  if (numbers.length !== count || !numbers.every(isNumber)) {
    const wanted =
      count > 1 ? `${count} whole numbers with ${signs[0]} between them` : "a whole number";
    throw new Refusal(`this task takes ${wanted}, in the digits 0 to ${base - 1}`);
  }
  const length = Math.max(...numbers.map((number) => number.length));
  return numbers.map((number) => [...number.padStart(length, "0")].map(Number));
}

// The first number keeps its zeros if only they show the length.
function writeNumbers(numbers, sign) {
  const texts = numbers.map((digits) => withoutZeros(digits.join("")));
  if (numbers.every((digits) => !digits[0])) texts[0] = numbers[0].join("");
  return texts.join(sign);
}

function splitIntoTiles(text) {
  const { separator, joints } = boot.tiles;
  const parts = joints.length > 1 ? text.split(separator) : [text];
  return parts
    .flatMap((part, i) => [separator, ...(joints[i] ? part.split(joints[i]) : part)])
    .slice(1);
}
