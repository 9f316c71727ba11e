import { percentile } from './stack.js';

/** A number is the most that a figure may be. */
export type Target = number | { atLeast: number };

const isMet = (value: number, target: Target) =>
  typeof target === 'number' ? value <= target : value >= target.atLeast;
const inWords = (target: Target) => (typeof target === 'number' ? target : `at least ${target.atLeast}`);

/** Prints a figure beside its target. With --check, a miss sets the exit code. */
export function report(what: string, value: number, target: Target | null, detail?: string): void {
  const isMissed = target !== null && !isMet(value, target);
  if (isMissed && process.argv.includes('--check')) process.exitCode = 1;
  const verdict = target === null ? '      ' : isMissed ? 'MISSED' : 'met   ';
  const notes = [target === null ? 'no target' : `target ${inWords(target)}`, detail].filter(Boolean).join('; ');
  console.log(`${verdict} ${what}: ${value.toFixed(value < 0.1 ? 4 : 2)} (${notes})`);
}

export function reportLatency(what: string, samples: number[], target: number): void {
  const detail = `median ${percentile(samples, 0.5).toFixed(0)} of ${samples.length}`;
  report(`${what}, p95 in ms`, percentile(samples, 0.95), target, detail);
}
