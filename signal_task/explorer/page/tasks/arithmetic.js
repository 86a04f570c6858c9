// What a column of a subtraction or of a long division does, as a sum on paper.

import { boot } from "../boot.js";

const borrows = (borrow, [a, b]) => a - b - borrow < 0;
const difference = (borrow, [a, b]) =>
  `${borrows(borrow, [a, b]) ? "10 + " : ""}${a} − ${b} − ${borrow} = ${(10 + a - b - borrow) % 10}`;

function quotient(remainder, [digit]) {
  const [number, divisor] = [10 * remainder + digit, boot.twin.states.length];
  return `${number} = ${Math.floor(number / divisor)} × ${divisor} + ${number % divisor}`;
}

// A state is the borrow or the remainder. `before` has the state and the digits of the last column.
export const ARITHMETIC = {
  subtraction: {
    origin: (borrow, before) =>
      `The column before is ${difference(...before)}. It borrowed ${borrow ? "ten" : "nothing"}, ` +
      `so the borrow is ${borrow}.`,
    step: (borrow, digits) => `This column is ${difference(borrow, digits)}.`,
    end: (borrow) => `The numbers have ended, and ${borrow ? "a" : "no"} borrow is left over.`,
    // 08 borrow 1 is 8 − 100.
    gloss(answer) {
      const [, digits] = answer.match(/^(\d+) borrow 1$/) ?? [];
      if (!digits) return answer;
      const borrowed = 10n ** BigInt(digits.length);
      return `${answer}, which is ${digits} − ${borrowed} = −${borrowed - BigInt(digits)}`;
    },
  },
  division: {
    origin: (remainder, before) =>
      `The column before is ${quotient(...before)}, so the remainder is ${remainder}.`,
    step: (remainder, digits) =>
      `With this column's digit ${digits[0]}, that makes ${quotient(remainder, digits)}.`,
    end: (remainder) => `The number has ended, and the remainder ${remainder} is left over.`,
  },
};
