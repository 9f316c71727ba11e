import { ROUND_MS, SOON_MS } from '../../activities/kernel/base/rounds.js';
import { startSweep, syncSchedule, withPauseFromTemporal } from '../../client/passes/schedules.js';
import { sampleOf } from '../../core/kernel/base/samples.js';
import { hasPasses } from '../../core/passes/settings.js';
import { findAgent, type AgentRow } from '../../store/kernel/agents/agents.js';
import { WAKES } from '../../store/kernel/base/changes.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { needsSweep } from '../../store/passes/sweeps.js';
import { listAgentsToWake } from '../../store/passes/wakes.js';
import type { BackgroundTask } from '../kernel/feature.js';

/** A paused agent whose users wait may have been resumed in Temporal. A few are looked up there, about once a round. */
const PAUSED = { sample: 5, pauseMs: 0.75 * ROUND_MS };
/** A deploy, or a user in a new time zone, may outdate every Schedule. Sweeps are started between such batches. */
const SYNCS_AT_ONCE = 10;

/** Starts a sweep when a user must be checked between an agent's ticks, and syncs outdated Temporal Schedules. */
export const wakeAgents: BackgroundTask = ({ backend, services: { config, rounds } }, stop) => {
  let skipPausedUntil = 0;

  async function findAgents(sql: Sql) {
    const listed = await listAgentsToWake(sql, config.name, ROUND_MS);
    const waiting = listed.filter(({ inMs }) => inMs !== null && inMs <= 0);
    const due = waiting.filter(({ isSynced }) => isSynced);
    const paused = Date.now() < skipPausedUntil ? [] : due.filter((each) => each.paused);
    const outdated = listed.filter(({ isSynced }) => !isSynced);
    // A pause made in Temporal is read only once the agent is synced. So those whose users wait are synced first.
    const urgent = waiting.filter((each) => !each.isSynced && !each.paused);
    const picked = [
      ...new Set([...sampleOf(urgent, SYNCS_AT_ONCE), ...sampleOf(outdated, SYNCS_AT_ONCE)]),
      ...due.filter((each) => !each.paused),
      ...sampleOf(paused, PAUSED.sample),
    ];
    const agents = await Promise.all(picked.map(({ id }) => findAgent(sql, id)));
    return {
      agents: agents.flatMap((agent) => (agent && (isOutdated(agent) || hasPasses(agent.info)) ? agent : [])),
      hasMoreToSync: outdated.length > SYNCS_AT_ONCE,
      nextInMs: Math.min(...listed.flatMap(({ inMs }) => (inMs !== null && inMs > 0 ? inMs : []))),
    };
  }

  async function wake(agent: AgentRow): Promise<void> {
    if (agent.paused) skipPausedUntil = Date.now() + PAUSED.pauseMs;
    else if (!(await needsSweep(backend.db, agent.id))) return;
    if (!(await withPauseFromTemporal(backend, agent)).paused) await startSweep(backend, agent, 'wakes');
  }

  return rounds.run(
    {
      what: 'starting a sweep',
      hint: WAKES,
      query: findAgents,
      async handle({ agents, hasMoreToSync, nextInMs }, note) {
        const syncs = agents.filter(isOutdated).map((agent) => syncSchedule(backend, agent).then(() => true, note));
        for (const agent of agents) if (!isOutdated(agent) && !stop.aborted) await wake(agent).catch(note);
        if ((await Promise.all(syncs)).includes(true) && hasMoreToSync) return 0;
        // A sweep that was already running may end without these users.
        return Math.min(nextInMs, agents.some(({ paused }) => !paused) ? SOON_MS : Infinity);
      },
    },
    stop,
  );
};

function isOutdated({ version, syncedVersion }: AgentRow): boolean {
  return version !== syncedVersion;
}
