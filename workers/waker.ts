import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import type { Logger } from 'pino';
import { askTemporal, type Backend } from '../client/backend.js';
import { sweepId, syncSchedule, withPauseFromTemporal } from '../client/schedules.js';
import type { SweepInput } from '../core/protocol.js';
import { hasPasses } from '../core/settings.js';
import { findAgent, listAgentsToWatch, type AgentRow } from '../store/agents.js';
import { WAKES } from '../store/changes.js';
import { wantsSweep } from '../store/sweeps.js';

const BREATH_MS = 50;
const PAUSED_MS = 2000;

/**
 * Starts a sweep when a user wants a look between an agent's ticks, and tells Temporal of settings that it missed.
 * While nobody does, it only reads an index. Every worker may run one.
 */
export async function wakeAgents(backend: Backend, taskQueue: string, log: Logger, stop: AbortSignal): Promise<void> {
  const restUntil = new Map<string, number>();
  let wasFailing = false;

  async function attend(id: string): Promise<void> {
    const agent = await findAgent(backend.db, id);
    if (!agent) return;
    if (agent.version !== agent.syncedVersion) return syncSchedule(backend, agent);
    if (!hasPasses(agent.info)) return;
    if ((await withPauseFromTemporal(backend, agent)).paused) restUntil.set(id, Date.now() + PAUSED_MS);
    else await startSweep(backend, agent);
  }

  await backend.changes.until(WAKES, stop, async () => {
    try {
      for (const { id, isSynced, paused } of await listAgentsToWatch(backend.db, taskQueue)) {
        const isResting = paused && Date.now() < (restUntil.get(id) ?? 0);
        if (!isSynced || (!isResting && (await wantsSweep(backend.db, id)))) await attend(id);
      }
      wasFailing = false;
    } catch (err) {
      if (!wasFailing && !stop.aborted) log.warn({ err }, 'agents could not be woken; this is tried again');
      wasFailing = true;
    }
    // Each event of a burst is a hint.
    await sleep(BREATH_MS);
    return undefined;
  });
}

async function startSweep(backend: Backend, agent: AgentRow): Promise<void> {
  const { id, taskQueue } = agent;
  try {
    await askTemporal(backend, ({ workflow }) =>
      workflow.start('sweep', {
        workflowId: sweepId(agent, 'wakes'),
        taskQueue,
        args: [{ agent: id, wakes: true } satisfies SweepInput],
        staticSummary: `Look for work for \`${id}\` between its ticks`,
      }),
    );
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
  }
}
