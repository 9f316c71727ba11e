import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { installation, recordingModel, spyTool } from '../../support/longwatch.js';
import { hastyServers } from '../../support/servers.js';
import { until } from '../../support/until.js';

const SEED = Number(process.env.SEED ?? 20_261);

const command = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.record({ kind: fc.constant('inject_message'), priority: fc.constantFrom('normal', 'interrupt') }),
  },
  {
    weight: 5,
    arbitrary: fc.record({ kind: fc.constant('respond_to_approval'), decision: fc.constantFrom('approve', 'deny') }),
  },
  { weight: 3, arbitrary: fc.record({ kind: fc.constant('pause_resume'), paused: fc.boolean() }) },
  { weight: 2, arbitrary: fc.record({ kind: fc.constant('update_budget'), maxTurns: fc.integer({ min: 1, max: 9 }) }) },
  { weight: 1, arbitrary: fc.constantFrom({ kind: 'cancel' }, { kind: 'nonsense' }, { kind: 'cancel', attempt: 99 }) },
);
const step = fc.record({ command, byHand: fc.boolean(), twice: fc.boolean(), gapMs: fc.nat(250) });
const scenario = fc.array(step, { minLength: 4, maxLength: 10 });

/** By turn. Reads that come alone run inside their turn, whether they are quick or slow. */
const CALLS = [['peek'], ['read', 'write', 'gated'], ['peek', 'read'], ['peek'], ['read', 'write', 'gated']];

describe('random interleavings of interventions (scripted model)', () => {
  it(`act once, get honest outcomes, and leave every call with one result (seed ${SEED})`, async function () {
    this.timeout(120_000);
    let replies = 0;
    const work = (_, { signal }) => sleep(40, 'done', { signal });
    const [read, write, gated] = [{ effect: 'read' }, { approval: false }, {}].map((kind) =>
      spyTool({ ...kind, run: work }),
    );
    // It ignores aborts, so that abandoned replies come in late, and every seventh call fails.
    const script = async ({ turn }) => {
      const reply = ++replies;
      await sleep(60);
      if (reply % 7 === 0) throw new Error('down');
      return { text: `reply ${reply}`, calls: (CALLS[turn - 1] ?? []).map((tool) => ({ tool, args: { reply } })) };
    };
    const tools = { read: read.tool, write: write.tool, gated: gated.tool, peek: spyTool({ effect: 'read' }).tool };
    const agent = { instructions: 'Help.', tools, modelRetries: { firstDelay: '20ms', max: 50 } };
    const { model, requests: allRequests } = recordingModel(script);
    const lw = await installation(hastyServers);
    await lw.work({ agents: { single: { ...agent, model }, batching: { ...agent, model, turnsPerActivity: 25 } } });
    const seen = new Set();

    async function play(steps, n) {
      const { id } = await lw.client.startJob({ agent: n % 2 ? 'batching' : 'single', prompt: `job ${n}` });
      const sendings = [];
      for (const [index, { command, byHand, twice, gapMs }] of steps.entries()) {
        await sleep(gapMs);
        const { target } = await lw.client.getJob(id);
        const approvalId = (await lw.client.listApprovals({ job: id })).items[0]?.id ?? 'none';
        const more = { inject_message: { text: `message ${index}` }, respond_to_approval: { approvalId } }[
          command.kind
        ];
        const payload = { id: `c${index}`, ...(byHand && target), ...command, ...more };
        const send = () => (byHand ? lw.signal(id, payload).catch(() => 'closed') : lw.client.intervene(id, payload));
        sendings.push({ payload, told: Promise.all(twice ? [send(), send()] : [send()]) });
      }
      await Promise.all(sendings.map(({ told }) => told));
      const job = await until(() => unblock(id), 100_000);
      await lw.temporal.workflow.getHandle(id).result();
      await check(job, `job ${n}`, sendings);
    }

    /** Answers whatever holds the job, and gives it once it has ended. */
    async function unblock(id) {
      const job = await lw.client.getJob(id);
      if (job.status === 'paused') await lw.client.intervene(id, { kind: 'pause_resume', paused: false });
      for (const approval of (await lw.client.listApprovals({ job: id, status: 'pending' })).items) {
        await (approval.kind === 'budget'
          ? lw.client.intervene(id, { kind: 'update_budget', maxTurns: 99 })
          : lw.answer(approval, 'approve'));
      }
      return job.endedAt ? job : sleep(100, false);
    }

    async function check(job, prompt, sendings) {
      const log = await lw.log(job.id);
      const ofType = (type) => log.filter((entry) => entry.type === type);
      const requests = allRequests.filter(({ messages }) => messages[0].text === prompt);
      seen.add(job.status);

      // Only an accepted reply reaches the transcript, the log, an approval or a tool that has an effect.
      const accepted = ofType('message')
        .filter(({ role }) => role === 'assistant')
        .map(({ text }) => text);
      const runs = [write, gated].flatMap((spy) => spy.runs).filter(({ ctx }) => ctx.jobId === job.id);
      for (const { messages } of requests) {
        const shown = messages.filter(({ role }) => role === 'assistant').map(({ text }) => text);
        assert.deepEqual(shown, accepted.slice(0, shown.length));
        assert.deepEqual(
          messages.filter(({ role }) => role === 'tool').map(({ id }) => id),
          messages.flatMap(({ calls = [] }) => calls.map(({ id }) => id)),
        );
      }
      for (const { args } of [...runs, ...ofType('approval').filter(({ args }) => args)])
        assert.ok(accepted.includes(`reply ${args.reply}`));
      assert.equal(job.usage.turns, accepted.length);

      // Every call has exactly one result, and an effect happened exactly when its result says so.
      const ids = (entries) => entries.map(({ callId }) => callId).toSorted();
      assert.deepEqual(ids(ofType('tool_result')), ids(ofType('tool_call')));
      for (const { callId, tool, status } of ofType('tool_result').filter(
        ({ tool }) => tool === 'write' || tool === 'gated',
      )) {
        seen.add(status);
        assert.equal(runs.filter(({ ctx }) => ctx.idempotencyKey === callId).length, status === 'ok' ? 1 : 0);
        if (tool === 'gated' && status === 'ok')
          assert.ok(ofType('approval').some((entry) => entry.callId === callId && entry.status === 'approved'));
      }

      // Every command has its audit record, is applied at most once, and did what its outcome says.
      for (const { payload, told } of sendings) {
        const records = ofType('intervention').filter(({ id }) => id === payload.id);
        const applied = records.filter(({ outcome }) => outcome === 'applied').length;
        const answers = (await told).filter((answer) => answer !== 'closed');
        records.forEach(({ outcome }) => seen.add(outcome));
        assert.ok(applied <= 1 && (records.length > 0 || answers.length === 0), JSON.stringify({ payload, records }));
        for (const answer of answers.filter((answer) => answer && answer.outcome !== 'pending')) {
          assert.ok(records.some(({ outcome }) => outcome === answer.outcome));
        }
        if (payload.kind === 'cancel' && applied) assert.equal(job.status, 'cancelled');
        if (payload.kind === 'inject_message' && job.status === 'completed') {
          assert.equal(requests.at(-1).messages.filter(({ text }) => text === payload.text).length, applied);
        }
      }
    }

    await Promise.all(fc.sample(scenario, { seed: SEED, numRuns: 12 }).map(play));

    for (const expected of ['completed', 'ok', 'applied', 'rejected'])
      assert.ok(seen.has(expected), `no scenario led to ${expected}`);
  });
});
