// How an input is typed, as in signal_task/tasks/typed.py. An input has one or more parts, and a
// part is a list of numbers of symbols.

import { boot } from "../boot.js";

export class Refusal extends Error {}

const { kind, alphabets, separator, joints } = boot.typing;
export const withoutZeros = (digits) => digits.replace(/^0+(?=.)/, "");
const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
const partsOf = (text) => (separator ? text.split(separator) : [text]);
const pieces = (text, joint) => (joint && text ? text.split(joint) : [...text]);

function readLoosely(text, symbols, joint) {
  const used = symbols.join("");
  const marks = [...boot.typing.marks].filter((mark) => !used.includes(mark)).join("");
  const gap = escaped(marks + joint) + (joint || !used.includes(" ") ? "\\s" : "");
  const end = used.includes("*") ? `(?=$|[${gap}])` : `(?=$|[${gap}]|\\*\\d)`;
  const whole = symbols
    .filter((symbol) => new RegExp(`[${gap}]`, "u").test(symbol))
    .sort((a, b) => b.length - a.length)
    .map((symbol) => escaped(symbol) + (joint ? end : ""));
  const word = [...whole, joint ? `[^${gap}]+?${end}` : `[^${gap}]`].join("|");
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

function readSymbols(text) {
  const texts = partsOf(text);
  const parts = texts.slice(0, alphabets.length).map((part, i) => {
    const asWritten = pieces(part, joints[i]).map((symbol) => alphabets[i].indexOf(symbol));
    return asWritten.includes(-1) ? readLoosely(part, alphabets[i], joints[i]) : asWritten;
  });
  if (texts.length !== alphabets.length || parts.some((part) => part.length !== parts[0].length)) {
    throw new Refusal(
      `this machine takes ${alphabets.length} inputs of one length, with ${separator} between them`,
    );
  }
  return parts;
}

// A data file's text, in which every character counts, or else every word.
const symbolsIn = (text) => (joints[0] ? text.split(/\s+/).filter(Boolean) : [...text]);

export function exactly(text) {
  return symbolsIn(text).map((symbol) => {
    if (alphabets[0].includes(symbol)) return alphabets[0].indexOf(symbol);
    throw new Refusal(`unknown symbol '${symbol}': it is not in the training file`);
  });
}

function readText(text) {
  const typed = text.replace(/^[ \t]+|[ \t]+$/g, "");
  const endsInSymbol = alphabets[0].includes(symbolsIn(typed).at(-1));
  return [exactly(endsInSymbol ? typed : typed.replace(/[ \t]*=$/, ""))];
}

// The digits of each number, the highest first. The shorter numbers are padded with zeros.
function readNumbers(text) {
  const [count, top] = [alphabets.length, alphabets[0].at(-1)];
  const narrow = (wide) => String.fromCharCode(wide.charCodeAt(0) - 0xfee0);
  const typed = text
    .replace(/[\ufeff\u200b]/g, "")
    .replace(/[\uff01-\uff5e]/g, narrow)
    .replace(/[−–]/g, "-")
    .replace(/=\s*$/, "")
    .trim();
  const texts = count > 1 ? typed.split(new RegExp(boot.typing.signs)) : [typed];
  const numbers = texts.map((number) => number.replace(/\s/g, ""));
  if (numbers.length !== count || !numbers.every((x) => new RegExp(`^[0-${top}]+$`).test(x))) {
    const wanted =
      count > 1 ? `${count} whole numbers with ${separator} between them` : "a whole number";
    throw new Refusal(`this task takes ${wanted}, in the digits 0 to ${top}`);
  }
  const length = Math.max(...numbers.map((number) => number.length));
  return numbers.map((number) => [...number.padStart(length, "0")].map(Number));
}

export const readInput = { symbols: readSymbols, text: readText, numbers: readNumbers }[kind];

// Of numbers, the first keeps its zeros if only they show the length.
export function writeInput(parts) {
  const texts = parts.map((part, i) => part.map((x) => alphabets[i][x]).join(joints[i]));
  if (kind !== "numbers") return texts.join(separator);
  const short = texts.map(withoutZeros);
  return (parts.every((digits) => !digits[0]) ? short.with(0, texts[0]) : short).join(separator);
}

// A tile is a symbol of a written input, or the separator between two parts.
export const tilesOf = (text) =>
  partsOf(text)
    .flatMap((part, i) => [separator, ...pieces(part, joints[i])])
    .slice(1);

export function joinTiles(tiles) {
  const parts = [[]];
  for (const tile of tiles) {
    if (tile === separator) parts.push([]);
    else parts.at(-1).push(tile);
  }
  return parts.map((part, i) => part.join(joints[i])).join(separator);
}
