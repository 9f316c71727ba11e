import { digest } from '../kernel/base/ids.js';
import { wellFormed, type JsonObject } from '../kernel/base/json.js';
import { notRun, type CallOutput, type CallResult } from '../kernel/calls/results.js';
import { meets } from './assertions.js';
import type { CheckCase, Replay } from './cases.js';

/** Makes the function that gives each call of one trial its recorded output or refusal. */
export function replayer({ results = {} }: CheckCase): (tool: string, args: JsonObject) => CallOutput | CallResult {
  const used = new Map<string, number>();
  return (tool, args) => {
    const replays = (Object.hasOwn(results, tool) ? [results[tool] ?? []].flat() : []).map(longForm);
    const first = replays.find(({ when }) => meets(when, args, 'narrowly'));
    if (!first) return { ok: false, text: `Error: no result was recorded for this call of ${tool}.` };

    const keyOf = ({ when = {} }: typeof first) => digest([tool, wellFormed(when)]);
    const sequence = replays.filter((each) => keyOf(each) === keyOf(first));
    const position = used.get(keyOf(first)) ?? 0;
    used.set(keyOf(first), position + 1);
    return outcomeOf(sequence[Math.min(position, sequence.length - 1)] ?? first);
  };
}

function longForm(replay: Replay): Exclude<Replay, string> {
  return typeof replay === 'string' ? { returns: replay } : replay;
}

function outcomeOf(replay: { returns?: unknown; error?: string; denied?: string | true }): CallOutput | CallResult {
  const { returns, error, denied } = replay;
  if (denied !== undefined) return notRun('denied', denied === true ? 'a person denied this call.' : denied);
  if (error !== undefined) return { ok: false, text: `Error: ${error}` };
  return { ok: true, text: typeof returns === 'string' ? returns : JSON.stringify(returns) };
}
