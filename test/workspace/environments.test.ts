import assert from 'node:assert/strict';
import { once } from 'node:events';
import { ENVIRONMENT } from '../../core/kernel/agents/environments.js';
import { call, desk, spyTool } from '../support/longwatch.js';
import { until } from '../support/until.js';

describe('environments (real Temporal and Postgres, scripted model and environment)', () => {
  it('suspends around a park, and restores when that fails or is cancelled half-way', async () => {
    const steps: Record<string, string[]> = {};
    const faults = new Map();
    const step = (name: string) => async (jobId: string, signal?: AbortSignal) => {
      (steps[jobId] ??= []).push(name);
      await faults.get(jobId)?.[name]?.(signal);
    };
    const tool = (name: string, approval: boolean) =>
      spyTool({ approval, run: (_, { jobId }) => step(name)(jobId) }).tool;
    const environment = {
      tools: { free: tool('free', false), gated: tool('gated', true) },
      suspend: step('suspend'),
      restore: step('restore'),
    };
    const lw = await desk(
      async ({ turn, messages }) => {
        // A job waits here until the test has set its faults.
        await until(() => [...faults.values()].some(({ name }) => name === messages[0].text));
        return [call('free'), call('gated'), 'Done.'][turn - 1];
      },
      { [ENVIRONMENT]: environment },
    );
    const start = async (name: string, fault = {}) => {
      const id = await lw.start(name);
      faults.set(id, { name, ...fault });
      return id;
    };
    const broken = () => Promise.reject(new Error('the disk is full'));

    async function parks() {
      const id = await start('parks');
      const [approval] = await lw.parked(id);
      assert.deepEqual(steps[id], ['restore', 'free', 'suspend']);
      await lw.answer(approval, 'approve');
      await lw.ended(id);
      assert.deepEqual(steps[id].slice(3), ['restore', 'gated', 'suspend']);
      assert.deepEqual(await lw.log(id, 'progress'), []);
    }

    async function cannotSuspend() {
      const id = await start('cannot suspend', { suspend: broken });
      const { status, error } = await lw.ended(id);
      assert.deepEqual([status, error.code, await lw.log(id, 'approval')], ['failed', 'environment_failed', []]);
      assert.match(error.message, /could not park.*the disk is full.*It was restored/);
      const tries = Array(3).fill('suspend');
      assert.deepEqual(steps[id], ['restore', 'free', ...tries, 'restore', ...tries]);
      assert.match((await lw.log(id, 'tool_result')).at(-1).text, /^Not run/);
      assert.doesNotMatch(JSON.stringify(await lw.history(id)), /disk is full/);

      delete faults.get(id).suspend;
      await lw.client.retryJob(id);
      assert.equal((await lw.ended(id)).status, 'completed');
    }

    async function cannotRestore() {
      const id = await start('cannot restore');
      const [approval] = await lw.parked(id);
      faults.get(id).restore = broken;
      await lw.answer(approval, 'approve');
      assert.match((await lw.ended(id)).error.message, /could not be restored \(the disk is full\)/);
      assert.ok(!steps[id].includes('gated'));
    }

    async function isCancelled() {
      const id = await start('is cancelled', {
        async suspend(signal) {
          delete faults.get(id).suspend;
          await once(signal, 'abort');
          await step('stopped')(id);
        },
      });
      await until(() => steps[id]?.includes('suspend'));
      await lw.client.intervene(id, { kind: 'cancel' });
      assert.deepEqual([(await lw.ended(id)).status, await lw.log(id, 'approval')], ['cancelled', []]);
      assert.deepEqual(steps[id], ['restore', 'free', 'suspend', 'stopped', 'restore', 'suspend']);
    }

    await Promise.all([parks(), cannotSuspend(), cannotRestore(), isCancelled()]);
  });
});
