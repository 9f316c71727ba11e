// Creates or updates a Schedule in Temporal, without undoing a pause that someone makes meanwhile.
import { randomUUID } from 'node:crypto';
import { ScheduleAlreadyRunning, type Client, type ScheduleDescription } from '@temporalio/client';
// Not part of the SDK's public API. Check these functions at each upgrade of the SDK.
import * as encoding from '@temporalio/client/lib/schedule-helpers';
import { scheduleId } from '../../core/passes/schedules.js';
import { findAgent, type AgentRow } from '../../store/kernel/agents/agents.js';
import { callTemporal, type Backend } from '../kernel/base/backend.js';
import { isAsWanted, versionOf, wantedSchedule, type WantedSchedule } from './schedule-options.js';

type State = ScheduleDescription['state'];

/** Whether Temporal has lost an update to the Schedule, as after a restore from a backup. */
export function isOutdated(described: ScheduleDescription, agent: AgentRow): boolean {
  return versionOf(described) < agent.syncedVersion;
}

/** Changes nothing if the Schedule is as it should be. Returns undefined if a later sync has overtaken this one. */
export function writeSchedule(
  backend: Backend,
  agent: AgentRow,
): Promise<{ paused: boolean; isCreated: boolean } | undefined> {
  const { id, taskQueue, paused, pauseWanted, suspension } = agent;
  const name = scheduleId(taskQueue, id);
  const wanted = wantedSchedule(agent);
  const note = suspension
    ? `Suspended: passes kept failing with ${suspension.code}.`
    : paused
      ? 'Disabled in Longwatch.'
      : '';

  return callTemporal(backend, async (temporal) => {
    try {
      await temporal.schedule.create({ scheduleId: name, ...wanted, state: { paused, note } });
      return { paused, isCreated: true };
    } catch (error) {
      if (!(error instanceof ScheduleAlreadyRunning)) throw error;
    }
    const handle = temporal.schedule.getHandle(name);
    let seen = await handle.describe();
    if (pauseWanted === null && isAsWanted(seen, wanted)) return { paused: seen.state.paused, isCreated: false };
    // The call's deadline ends this loop.
    do {
      // A higher version does not prove that this write is stale, because a restored database has lower ones.
      if (versionOf(seen) >= agent.version && (await hasMovedOn(backend, agent))) return undefined;
      // Keep the state unless a change was requested, so that a paused Schedule stays paused after a deploy.
      const keepsState = pauseWanted === null && !isOutdated(seen, agent);
      const state = keepsState ? seen.state : { ...seen.state, paused: pauseWanted ?? paused, note };
      await updateUnlessChanged(temporal, seen, wanted, state);
      seen = await handle.describe();
    } while (versionOf(seen) !== agent.version);
    return { paused: seen.state.paused, isCreated: false };
  });
}

/** Whether the row has a newer version by now, or another process has sent its pause or resume. */
async function hasMovedOn({ db }: Backend, { id, version, pauseWanted }: AgentRow): Promise<boolean> {
  const current = await findAgent(db, id);
  return !current || current.version > version || current.pauseWanted !== pauseWanted;
}

/** Temporal drops this update if the Schedule has changed since it was described. The SDK's `update` cannot ask for that. */
async function updateUnlessChanged(
  { workflowService, options }: Client,
  seen: ScheduleDescription,
  wanted: WantedSchedule,
  state: State,
): Promise<void> {
  const { namespace, identity, loadedDataConverter } = options;
  const { spec, action, policies } = encoding.compileUpdatedScheduleOptions(seen.scheduleId, { ...wanted, state });
  await workflowService.updateSchedule({
    namespace,
    identity,
    scheduleId: seen.scheduleId,
    requestId: randomUUID(),
    conflictToken: seen.raw.conflictToken,
    schedule: {
      spec: encoding.encodeScheduleSpec(spec),
      action: await encoding.encodeScheduleAction(loadedDataConverter, namespace, action, {}),
      policies: encoding.encodeSchedulePolicies(policies),
      state: encoding.encodeScheduleState(state),
    },
  });
}
