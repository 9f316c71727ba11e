import { createHash } from 'node:crypto';
import type { Args } from './ledger.js';

export const USERS = ['ada', 'ben', 'cy', 'dee'];

export type Step = { tool: 'look' | 'stamp' | 'pay' | 'ship' | 'file'; args: Args } | Delegation;
type Delegation = { tool: 'delegate'; args: { prompt: string } };

/** A job's prompt: the calls that the scripted model makes in each turn. At turn `outageAt` it is down for a while. */
export interface Script {
  name: string;
  turns: Step[][];
  outageAt?: number;
}

export interface Steering {
  kind: 'message' | 'interrupt' | 'pause' | 'budget' | 'cancel';
  afterMs: number;
}

export interface PlannedJob {
  user: string;
  script: Script;
  steering: Steering[];
  /** Sent as the job starts. */
  event?: { name: string; twice: boolean };
}

const FAULT_WEIGHTS = {
  kill_worker: 2,
  kill_after_intent: 3,
  kill_after_effect: 3,
  freeze_worker: 1,
  freeze_after_intent: 1,
  freeze_after_effect: 1,
  term_worker: 2,
  kill_api: 3,
  kill_postgres: 2,
  kill_temporal: 2,
};
export type FaultKind = keyof typeof FAULT_WEIGHTS;
export const FAULT_KINDS = Object.keys(FAULT_WEIGHTS) as FaultKind[];

export interface Fault {
  kind: FaultKind;
  /** The index of the job that it comes just before. Tied to the load and not the clock, it always meets work. */
  beforeJob: number;
  worker: number;
  /** How long the process stays down or frozen. */
  forMs: number;
}

export interface Plan {
  jobs: PlannedJob[];
  faults: Fault[];
  scheduledFor: string[];
  /** What a person does about the `nth` request for approval of a call. */
  decide(op: string, nth: number): { decision: 'approve' | 'deny' | 'edit'; afterMs: number };
}

/** Dice that depend only on their keys, so that what is rolled for one thing does not depend on when it is rolled. */
function dice(...keys: (string | number)[]) {
  let rolls = 0;
  const below = (limit: number) =>
    createHash('sha256')
      .update(JSON.stringify([...keys, rolls++]))
      .digest()
      .readUInt32BE() % limit;
  const pick = <const T>(choices: readonly T[]) => choices[below(choices.length)] as T;
  return { below, pick, percent: (share: number) => below(100) < share };
}
type Dice = ReturnType<typeof dice>;

export function makePlan(seed: number, jobs: number, faults: number): Plan {
  return {
    jobs: Array.from({ length: jobs }, (_, index) => planJob(dice(seed, 'job', index), index)),
    faults: planFaults(dice(seed, 'faults'), faults, jobs),
    scheduledFor: USERS,
    decide(op, nth) {
      const { pick, below } = dice(seed, op, nth);
      const decision = pick(nth === 1 ? ['approve', 'approve', 'approve', 'edit', 'deny'] : ['approve', 'deny']);
      return { decision, afterMs: below(1200) };
    },
  };
}

/** One approved payment, whose worker is killed just after it has paid. */
export function oneCrashPlan(): Plan {
  const script: Script = { name: 'j0', turns: [[{ tool: 'pay', args: { op: 'j0.0', amount: 1 } }]] };
  return {
    jobs: [{ user: 'ada', script, steering: [] }],
    faults: [{ kind: 'kill_after_effect', beforeJob: 0, worker: 0, forMs: 0 }],
    scheduledFor: [],
    decide: (_, nth) => ({ decision: nth === 1 ? 'approve' : 'deny', afterMs: 0 }),
  };
}

function planJob({ below, pick, percent }: Dice, index: number): PlannedJob {
  const name = `j${index}`;
  let ops = 0;
  const step = (): Step => ({
    tool: pick(['look', 'stamp', 'pay', 'pay', 'ship']),
    args: { op: `${name}.${ops++}`, amount: 1 + below(500) },
  });
  const delegation = (): Step => ({
    tool: 'delegate',
    args: { prompt: JSON.stringify({ name, turns: [[step()]] } satisfies Script) },
  });
  const turn = () => [percent(12) ? delegation() : step(), ...(percent(30) ? [step()] : [])];
  const turns = Array.from({ length: pick([1, 2, 2, 3]) }, turn);
  const kinds = (['message', 'interrupt', 'pause', 'budget', 'cancel'] as const).filter(() => percent(12));
  return {
    user: pick(USERS),
    script: { name, turns, outageAt: percent(4) ? 1 + below(turns.length + 1) : undefined },
    steering: kinds.map((kind) => ({ kind, afterMs: below(1500) })),
    event: percent(20) ? { name: `e${index}`, twice: percent(30) } : undefined,
  };
}

function planFaults({ below, pick }: Dice, count: number, jobs: number): Fault[] {
  const weighted = FAULT_KINDS.flatMap((kind) => Array<FaultKind>(FAULT_WEIGHTS[kind]).fill(kind));
  const kinds = Array.from({ length: count }, (_, index) => FAULT_KINDS[index] ?? pick(weighted));
  // Past the heartbeat's timeout, a workflow task's 10 s and, in a long run, a store step's 30 s.
  const freezes = count > 20 ? [6000, 12_000, 12_000, 35_000] : [12_000];
  return Array.from({ length: count }, (_, index) => {
    const [kind] = kinds.splice(below(kinds.length), 1) as [FaultKind];
    const beforeJob = Math.floor(((index + below(100) / 100) / count) * jobs * 0.95);
    return { kind, beforeJob, worker: below(3), forMs: kind.startsWith('freeze') ? pick(freezes) : below(2000) };
  });
}
