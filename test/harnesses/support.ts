import assert from 'node:assert/strict';
import { once } from 'node:events';
import { defineAgent, defineHarness, type Agent, type Config, type Harness } from '../../index.js';
import { INTERVENTION_KINDS } from '../../core/kernel/jobs/interventions.js';
import { installation } from '../support/longwatch.js';
import { until } from '../support/until.js';

/** An installation whose agent `desk` has this harness. `hosts` has the host of each run. */
export async function harnessDesk(harness: Partial<Harness>, agent: Partial<Agent> = {}, config: Partial<Config> = {}) {
  const lw = await installation();
  const hosts = [];
  const recorded = defineHarness({
    capabilities: [...INTERVENTION_KINDS],
    ...harness,
    run: (host) => (hosts.push(host), harness.run(host)),
  });
  const deploy = (changes: Partial<Config> = {}) =>
    lw.work({
      ...config,
      ...changes,
      agents: { desk: defineAgent({ harness: recorded, ...agent }), ...config.agents },
    });
  return {
    ...lw,
    hosts,
    deploy,
    worker: await deploy(),
    /** Waits until the job's harness has been stopped this often, and no activity is left. */
    async stopped(jobId: string, times = 1) {
      const count = async () =>
        (await lw.log(jobId, 'progress')).filter(({ code }) => code === 'harness_stopped').length;
      await until(async () => {
        assert.equal((await lw.client.getJob(jobId)).error, null);
        return (await count()) >= times;
      });
      await until(
        async () => (await lw.temporal.workflow.getHandle(jobId).describe()).raw.pendingActivities.length === 0,
      );
    },
  };
}

export async function untilStopped({ signal }) {
  if (!signal.aborted) await once(signal, 'abort');
}
