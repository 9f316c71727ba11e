import { percentile } from './stack.js';

/** Prints a figure beside the most that it may be. With --check, a miss sets the exit code. */
export function report(what: string, value: number, target: number | null, detail?: string): void {
  const isMissed = target !== null && !(value <= target);
  if (isMissed && process.argv.includes('--check')) process.exitCode = 1;
  const verdict = target === null ? '      ' : isMissed ? 'MISSED' : 'met   ';
  const notes = [target === null ? 'no target' : `target ${target}`, detail].filter(Boolean).join('; ');
  console.log(`${verdict} ${what}: ${value.toFixed(value < 0.1 ? 4 : 2)} (${notes})`);
}

export function reportLatency(what: string, samples: number[], target: number): void {
  const detail = `median ${percentile(samples, 0.5).toFixed(0)} of ${samples.length}`;
  report(`${what}, p95 in ms`, percentile(samples, 0.95), target, detail);
}
