import assert from 'node:assert/strict';
import { z } from 'zod';
import { definePlaybook } from '../../index.js';
import { call, installation, spyTool } from '../support/longwatch.js';
import { until } from '../support/until.js';
import { settings, tunableDesk } from './helpers.js';

const withLimit = (limit) => settings.extend({ limit });

describe('settings in a job', () => {
  it('runs a call with the values that its approver saw, and later calls with new ones', async () => {
    const pay = spyTool({ preview: (_args, ctx) => `Up to ${Number(ctx.settings.limit)}` });
    const seen = [];
    const note = (name) => (ctx) => void seen.push([name, ctx.settings.limit]);
    const lw = await tunableDesk(
      {
        tools: { pay: pay.tool },
        prompt: (ctx) => `The limit is ${ctx.settings.limit}.`,
        approver: (_approval, ctx) => note('approver')(ctx),
        conclude: note('conclude'),
      },
      [call('pay'), call('look'), 'Done.'],
    );
    const job = (await lw.client.startJob({ agent: 'desk' })).id;
    await until(() => seen.length > 0);
    const [approval] = await lw.parked(job);

    await lw.set({ limit: 99 });
    // The call keeps the old default too.
    await lw.redeploy({ settings: withLimit(z.int().default(30)).extend({ added: z.int().default(1) }) });
    await lw.answer(approval, 'approve');

    assert.equal((await lw.ended(job)).status, 'completed');
    assert.equal(approval.preview.text, 'Up to 10');
    assert.deepEqual([pay.runs[0].ctx.settings.limit, lw.look.runs[0].ctx.settings.limit], [10, 99]);
    assert.deepEqual(
      [seen[0], seen.at(-1)],
      [
        ['approver', 10],
        ['conclude', 99],
      ],
    );
    // What the model was sent before the change is the start of what it was sent after.
    const [first, last] = [lw.requests[0], lw.requests.at(-1)];
    assert.equal(first.messages[0].text, 'The limit is 10.');
    assert.deepEqual({ ...last, turn: 1, messages: last.messages.slice(0, 1) }, first);
  });

  it('withdraws an approval when a deploy refuses the value that it was asked with', async () => {
    const pay = spyTool();
    const lw = await tunableDesk({ tools: { pay: pay.tool } }, [call('pay'), 'Done.']);
    await lw.set({ limit: 50 });
    const job = await lw.start();
    await lw.parked(job);

    await lw.redeploy({ settings: withLimit(z.int().max(20).default(10)) });

    await lw.ended(job);
    assert.deepEqual(pay.runs, []);
    assert.match(lw.results()[0].text, /the setting limit no longer has the value/);
  });

  it('withdraws an approval when a deploy removes all settings', async () => {
    const pay = spyTool();
    const lw = await tunableDesk({ tools: { pay: pay.tool } }, [call('pay'), 'Done.']);
    const job = await lw.start();
    await lw.parked(job);

    await lw.redeploy({ settings: undefined });

    await lw.ended(job);
    assert.deepEqual(pay.runs, []);
  });

  it("withdraws a remedy's approval in the same way, and runs one that is asked for after the deploy", async () => {
    const lw = await installation();
    const [measure, clean] = [spyTool({ effect: 'read' }), spyTool()];
    const remedy = {
      tool: clean.tool,
      mends: 'full',
      active: { probe: 'again', success: { fact: 'after', equals: true } },
    };
    const disk = (max) =>
      definePlaybook({
        settings: z.object({ files: z.int().max(max).default(10) }),
        facts: { isFull: z.boolean(), after: z.boolean() },
        hypotheses: { full: { description: 'The disk is full', prior: 0.5 } },
        actions: {
          measure: {
            tool: measure.tool,
            reveals: ['isFull'],
            observe: () => ({ isFull: true }),
            verifies: ['full'],
            passive: { success: { fact: 'isFull', equals: true } },
          },
          clean: remedy,
          purge: remedy,
          again: { tool: measure.tool, reveals: ['after'], observe: () => ({ after: true }) },
        },
      });
    const worker = await lw.work({ agents: { disk: disk(100) } });
    await lw.client.updateAgent('disk', { settings: { files: 50 } });
    const job = (await lw.client.startJob({ agent: 'disk' })).id;
    const [first] = await lw.parked(job);

    await worker.stop();
    await lw.work({ agents: { disk: disk(20) } });

    await until(async () => (await lw.client.getApproval(first.id)).status === 'cancelled');
    assert.deepEqual(clean.runs, []);
    await lw.answer((await lw.parked(job))[0], 'approve');
    await lw.ended(job);
    assert.deepEqual(
      clean.runs.map(({ ctx }) => ctx.settings),
      [{ files: 10 }],
    );
  });

  it('logs a notice once, however many calls meet it', async () => {
    const twice = {
      calls: [
        { tool: 'look', args: { n: 1 } },
        { tool: 'look', args: { n: 2 } },
      ],
    };
    const lw = await tunableDesk({}, [twice, call('look'), 'Done.']);
    await lw.set({ limit: 50 });
    await lw.redeploy({ settings: withLimit(z.int().max(20).default(10)) });

    const { job } = await lw.seen();

    const log = await lw.log(job);
    assert.equal(lw.look.runs.length, 3);
    assert.equal(log.filter(({ code }) => code === 'setting_ignored').length, 1);
    assert.deepEqual(
      log.map(({ seq }) => seq),
      log.map((_, at) => at + 1),
    );
  });

  it('gives an investigation the values that it began with, in every function', async () => {
    const lw = await installation();
    const seen = new Map<string, Set<number>>();
    const note = (name, ctx, result?) => (seen.set(name, (seen.get(name) ?? new Set()).add(ctx.settings.full)), result);
    const measure = spyTool({ effect: 'read', run: (_args, ctx) => note('read', ctx, { used: 50 }) });
    const clean = spyTool({ run: (_args, ctx) => note('write', ctx, 'cleaned') });
    const disk = definePlaybook({
      settings: z.object({ full: z.int().default(90) }),
      subject: (ctx) => note('subject', ctx, 'disk'),
      given: (ctx) => note('given', ctx, {}),
      suppress: (ctx) => note('suppress', ctx, []),
      summarize: (_report, ctx) => note('summarize', ctx, 'Looked.'),
      conclude: (ctx) => note('conclude', ctx),
      facts: { isFull: z.boolean(), after: z.boolean() },
      hypotheses: { full: { description: 'The disk is full', prior: 0.5 } },
      actions: {
        measure: {
          tool: measure.tool,
          reveals: ['isFull'],
          observe: ({ used }, ctx) => note('observe', ctx, { isFull: used > ctx.settings.full }),
          verifies: ['full'],
          passive: { success: { fact: 'isFull', equals: true }, confirmedNegative: { fact: 'isFull', equals: false } },
        },
        clean: {
          tool: clean.tool,
          mends: 'full',
          active: { probe: 'again', wait: (ctx) => note('wait', ctx, '1ms'), success: { fact: 'after', equals: true } },
        },
        again: {
          tool: measure.tool,
          args: (_facts, _subject, ctx) => note('args', ctx, {}),
          reveals: ['after'],
          observe: () => ({ after: true }),
        },
      },
    });
    await lw.work({ agents: { disk } });
    await lw.client.updateAgent('disk', { settings: { full: 40 } });
    const job = (await lw.client.startJob({ agent: 'disk' })).id;
    const [approval] = await lw.parked(job);

    await lw.client.updateAgent('disk', { settings: { full: 60 } });
    await lw.answer(approval, 'approve');

    assert.equal((await lw.ended(job)).output.hypotheses[0].standing, 'mended');
    const names = ['args', 'conclude', 'given', 'observe', 'read', 'subject', 'summarize', 'suppress', 'wait', 'write'];
    assert.deepEqual(Object.fromEntries(seen), Object.fromEntries(names.map((name) => [name, new Set([40])])));
    const next = await lw.ended((await lw.client.startJob({ agent: 'disk' })).id);
    assert.equal(next.output.hypotheses[0].standing, 'rejected');
  });
});
