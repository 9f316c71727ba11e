import { findAgentOutline } from '../../core/kernel/agents/live-configs.js';
import { notRunAgain } from '../../core/kernel/calls/call-state.js';
import { notRun, type CallResult } from '../../core/kernel/calls/results.js';
import { settingsOf } from '../../core/settings/resolve.js';
import { findPin } from '../../store/settings/jobs.js';
import { HandOver, isOutdated } from '../kernel/agents/hand-over.js';
import type { BaseServices, Feature, GuardedCall, Services } from '../kernel/base/services.js';
import { loadJobSettings, loadPresent } from './load.js';
import { resolvePinned } from './pins.js';

export function settingsFeature({ config }: BaseServices): Feature {
  return {
    prompts: {
      jobContext: async ({ db }, agent, job) => ({ settings: await loadJobSettings(db, agent, job) }),
      callContext: async (sql, agent, job, callId) => ({ settings: await loadJobSettings(sql, agent, job, callId) }),
    },
    approvals: {
      // The call must have its values by the time that a person sees it.
      async opened(sql, job, { callId }) {
        const agent = config.agents.get(job.agent);
        if (agent && callId) await loadJobSettings(sql, agent, job, callId);
      },
    },
    guard: { objectToCall, objectToApproval },
  };
}

/** During a deploy, a value may fit only the newer config. The call then goes to a worker that has that config. */
async function objectToCall(services: Services, guarded: GuardedCall): Promise<CallResult | undefined> {
  const { sql, job, agent, call } = guarded;
  const settings = settingsOf(agent);
  const refusal = call.approvedHash === null ? undefined : await objectIfValuesChanged(guarded);
  if (!(settings || refusal) || !(await isOutdated(services, sql, job))) return refusal;
  if (refusal || !settings) throw new HandOver();
  const { problems } = await loadPresent(sql, settings, job);
  if (Object.keys({ ...problems.everyone, ...problems.mine }).length > 0) throw new HandOver();
  return undefined;
}

async function objectToApproval({ liveConfigs }: Services, guarded: GuardedCall) {
  const result = await objectIfValuesChanged(guarded);
  if (!result) return undefined;
  const newest = (await liveConfigs.read(guarded.sql)).find((config) => findAgentOutline(config, guarded.job.agent));
  return newest?.isOwn ? { result } : undefined;
}

/** A call must not run with other values than its approver saw. A setting that was added since then does not count. */
async function objectIfValuesChanged({ sql, job, agent, call }: GuardedCall): Promise<CallResult | undefined> {
  const pin = await findPin(sql, job.id, call.id);
  if (!pin) return undefined;
  const settings = settingsOf(agent);
  const names = settings ? resolvePinned(settings, pin).changed : Object.keys(pin.digests);
  if (names.length === 0) return undefined;
  const why = `the setting ${names.join(' and ')} no longer has the value that it had when approval was asked for.`;
  return notRunAgain(call, notRun('skipped', `${why} Call it again if it is still needed.`));
}
