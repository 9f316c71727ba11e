import { setTimeout as sleep } from 'node:timers/promises';
import type { Installation } from './installation.js';
import type { Ledger } from './ledger.js';
import type { Fault, FaultKind } from './plan.js';
import type { Service } from './service.js';
import type { Moment, Traps } from './traps.js';

const AIMS: Partial<Record<FaultKind, Moment>> = {
  kill_after_intent: 'intent',
  kill_after_effect: 'effect',
  freeze_after_intent: 'intent',
  freeze_after_effect: 'effect',
};

export interface Scene {
  installation: Installation;
  ledger: Ledger;
  traps: Traps;
  stop: AbortSignal;
  /** Whether any more writes are to be expected. */
  hasLoad(): boolean;
}

/** Resolves once the process that it hit is back. Faults overlap, but each waits for a process that is up. */
export async function inflict(scene: Scene, fault: Fault): Promise<void> {
  const { forMs } = fault;
  const freezes = fault.kind.startsWith('freeze');
  const moment = AIMS[fault.kind];
  const trapped = moment && (await trap(scene, moment, freezes ? 'SIGSTOP' : 'SIGKILL'));
  const kind = moment && !trapped ? (freezes ? 'freeze_worker' : 'kill_worker') : fault.kind;

  let target = trapped;
  while (!(target ??= candidates(scene.installation, fault).find((each) => each.isUp)))
    await sleep(100, undefined, { signal: scene.stop });

  scene.ledger.write({ type: 'fault', kind, target: target.name });
  if (freezes) await target.freeze(forMs);
  else if (!trapped) {
    target.downMs = forMs;
    if (kind === 'term_worker') await target.terminate();
    else target.kill();
  }
  await target.whenUp();
}

function candidates({ api, postgres, temporal, workers }: Installation, { kind, worker }: Fault): Service[] {
  if (kind === 'kill_api') return [api];
  if (kind === 'kill_postgres') return [postgres];
  if (kind === 'kill_temporal') return [temporal];
  return [...workers.slice(worker), ...workers.slice(0, worker)];
}

/** The worker that walked into it, or undefined if the load ended first. */
async function trap(scene: Scene, moment: Moment, signal: 'SIGKILL' | 'SIGSTOP'): Promise<Service | undefined> {
  const { traps, installation, stop } = scene;
  const name = traps.set(moment, signal);
  for (;;) {
    await sleep(100, undefined, { signal: stop });
    const pid = traps.takenBy(name);
    const worker = pid && installation.workers.find(({ pids }) => pids.has(pid));
    if (worker) return worker;
    if (!scene.hasLoad() && (pid || traps.take(name))) return undefined;
  }
}
