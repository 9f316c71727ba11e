import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** One call in a script. No two calls of a run share an `op`, which starts with the name of its job or event and a dot. */
export type Args = { op: string; amount: number };

export type Answer = { kind: 'answer'; to: 'tool_call' | 'unknown_outcome'; approves: boolean } & Args;

export type Command =
  | Answer
  | { kind: 'message' | 'interrupt' | 'pause' | 'resume' | 'cancel' }
  | { kind: 'budget'; maxTurns: number };

/** What the tools and the model write, from inside the workers. */
type Witnessed =
  | ({ type: 'began'; effect: 'write' | 'idempotent'; gated: boolean; key: string } & Args)
  | { type: 'effect'; op: string }
  | { type: 'reconciled'; op: string; found: boolean }
  | { type: 'told'; op: string; result: 'done' | 'not_run' | 'unknown' }
  | { type: 'heard'; message: string; times: number }
  | { type: 'outage'; job: string };

/** What the driver writes. `job`, `event` and `sent` come before the request, and the others after its answer. */
type Driven =
  | { type: 'job'; job: string }
  | { type: 'started'; job: string; id: string }
  | { type: 'retried'; job: string; code: string }
  | { type: 'ended'; job: string; status: string; code?: string; maxTurns?: number }
  | { type: 'sent'; id: string; job: string; command: Command }
  | { type: 'outcome'; id: string; outcome: string; code?: string }
  | { type: 'event'; event: string }
  | { type: 'event_ended'; event: string; status: 'done' | 'set_aside'; reason: string | null }
  | { type: 'fault'; kind: string; target: string }
  | { type: 'exited'; process: string; how: string }
  | { type: 'calm'; scheduledFor: string[] }
  | { type: 'left'; id: string; agent: string; status: string }
  | { type: 'error'; message: string };

export type Entry = Witnessed | Driven;

export function ownerOf(op: string): string {
  return op.split('.')[0] ?? op;
}

export function ofType<Type extends Entry['type']>(entries: Entry[], type: Type) {
  return entries.filter((entry): entry is Extract<Entry, { type: Type }> => entry.type === type);
}

/** One file that every process appends to, so the order of its lines is the order of events, with no clock to trust. */
export class Ledger {
  readonly #file: string;

  constructor(folder: string) {
    this.#file = join(folder, 'ledger.jsonl');
    appendFileSync(this.#file, '');
  }

  write(entry: Entry): void {
    appendFileSync(this.#file, `${JSON.stringify({ ...entry, pid: process.pid, at: new Date() })}\n`);
  }

  /** With `containing`, only the lines that hold that text. */
  read(containing = ''): Entry[] {
    const whole = readFileSync(this.#file, 'utf8').split('\n').slice(0, -1);
    return whole.filter((line) => line.includes(containing)).map((line) => JSON.parse(line) as Entry);
  }
}
