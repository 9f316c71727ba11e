// Probabilities are whole millionths and information is whole millionths of a bit, so every machine gets the same digits.
export const ONE = 1_000_000;

export function toMillionths(fraction: number): number {
  return Math.round(fraction * ONE);
}

/** Clamps a probability so that it is neither 0 nor 1. */
export function uncertain(millionths: number): number {
  return Math.min(ONE - 1, Math.max(1, millionths));
}

export function times(a: number, b: number): number {
  return Math.round((a * b) / ONE);
}

export function sum(numbers: number[]): number {
  return numbers.reduce((total, each) => total + each, 0);
}

const UNIT = 2 ** 25;

/** -log2 of a probability, in integer arithmetic. Each squaring gives one more binary digit of the logarithm. */
function surprise(millionths: number): number {
  let [ratio, bits] = [Math.floor((ONE * UNIT) / millionths), 0];
  for (; ratio >= 2 * UNIT; ratio = Math.floor(ratio / 2)) bits += UNIT;
  for (let digit = UNIT / 2; digit >= 16; digit /= 2) {
    ratio = Math.floor((ratio * ratio) / UNIT);
    if (ratio >= 2 * UNIT) [ratio, bits] = [Math.floor(ratio / 2), bits + digit];
  }
  return Math.round((bits * ONE) / UNIT);
}

export function entropy(chances: number[]): number {
  return sum(chances.map((chance) => (chance > 0 && chance < ONE ? times(chance, surprise(chance)) : 0)));
}
