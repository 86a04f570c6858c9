// How an input is typed, as in signal_task/tasks/typed.py. An input has one or more parts, and a
// part is a list of numbers of symbols.

import { boot } from "../boot.js";

export class Refusal extends Error {}

const { kind, alphabets, separator, joints } = boot.typing;
export const withoutZeros = (digits) => digits.replace(/^0+(?=.)/, "");
const escaped = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");
const partsOf = (text) => (separator ? text.split(separator) : [text]);
const pieces = (text, joint) => (joint && text ? text.split(joint) : [...text]);

function symbolIndex(symbol, symbols) {
  if (symbols.includes(symbol)) return symbols.indexOf(symbol);
  const noun = symbols.every((other) => /^[A-Z_]$/.test(other)) ? "letter" : "symbol";
  const known = symbols.length < 30 ? symbols : [...symbols.slice(0, 5), "…", symbols.at(-1)];
  const shown = known.map((other) => (/^[ ,]+$/.test(other) ? `'${other}'` : other));
  throw new Refusal(`unknown ${noun} '${symbol}': this model knows ${shown.join(", ")}`);
}

// Up to two ways of joining neighbouring words into symbols.
function readings(words, symbols) {
  const ways = [[[]]];
  for (let end = 1; end <= words.length; end++) {
    const found = ways.flatMap((before, start) => {
      const symbol = words.slice(start, end).join(" ");
      return symbols.includes(symbol) ? before.map((way) => [...way, symbol]) : [];
    });
    ways.push(found.slice(0, 2));
  }
  return ways.at(-1);
}

// What stands between two marks. It may lack marks of its own, if that leaves no doubt.
function symbolsOfPiece(piece, symbols, joint) {
  if (symbols.includes(piece)) return [piece];
  const ways = readings(piece.split(/\s+/).filter(Boolean), symbols);
  if (ways.length > 1)
    throw new Refusal(`'${piece}' can be read in two ways; put '${joint}' between symbols`);
  return ways[0] ?? [piece.trim()];
}

function splitAtMarks(text, symbols, joint) {
  const loose = pieces(text, joint).flatMap((piece) => piece.split(joint[0]));
  return loose.flatMap((piece) => symbolsOfPiece(piece, symbols, joint));
}

function asWritten(text, symbols, joint) {
  const atSpaces = joint === " " ? text.split(/\s+/).filter(Boolean) : [...text];
  const written = joint.trim() ? splitAtMarks(text, symbols, joint) : atSpaces;
  return written.map((symbol) => symbolIndex(symbol, symbols));
}

// Our own capitals have short forms, such as "b a*3".
function withShortForms(text, symbols, joint) {
  const letter = `[^\\s${escaped(boot.typing.marks)}]`;
  const word = joint ? `(?:(?!\\*\\d)${letter})+` : letter;
  const plain = symbols.includes("_") ? text.replace(/(['"]) \1/g, "_") : text;
  const runs = plain.matchAll(new RegExp(`(${word})(?:\\*(\\d+))?`, "gu"));
  return [...runs].flatMap(([, typed, repeats = 1]) => {
    if (repeats > boot.longest + boot.signals) throw new Refusal(boot.tooLong);
    const symbol = symbols.find((other) => other.toLowerCase() === typed) ?? typed;
    return Array(Number(repeats)).fill(symbolIndex(symbol, symbols));
  });
}

function readSymbols(text) {
  const [texts, readPart] = [partsOf(text), kind === "letters" ? withShortForms : asWritten];
  const parts = texts
    .slice(0, alphabets.length)
    .map((part, i) => readPart(part, alphabets[i], joints[i]));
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
  const numbers = texts.map((number) => number.trim());
  if (numbers.length !== count || !numbers.every((x) => new RegExp(`^[0-${top}]+$`).test(x))) {
    const wanted =
      count > 1 ? `${count} whole numbers with ${separator} between them` : "a whole number";
    throw new Refusal(`this task takes ${wanted}, in the digits 0 to ${top}`);
  }
  const length = Math.max(...numbers.map((number) => number.length));
  return numbers.map((number) => [...number.padStart(length, "0")].map(Number));
}

export const readInput = { text: readText, numbers: readNumbers }[kind] ?? readSymbols;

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
