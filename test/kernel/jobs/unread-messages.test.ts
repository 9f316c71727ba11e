import assert from 'node:assert/strict';
import type { Agent } from '../../../index.js';
import { beforeWrites } from '../../support/faults.js';
import { call, desk, spyTool } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';

const SENT = ['One.', 'Two.'];

/** A job that is parked on its first turn's call, and has taken the messages in `SENT`. */
async function parkedWithMessages(agent: Partial<Agent> = {}, reply: unknown = 'Done.') {
  const replies = { second: reply };
  const script = ({ turn }) => {
    if (replies.second instanceof Error && turn > 1) throw replies.second;
    return turn === 1 ? call('pay') : 'Done.';
  };
  const lw = await desk(script, { tools: { pay: spyTool().tool }, ...agent });
  const id = await lw.start();
  const [approval] = await lw.parked(id);
  for (const text of [...SENT, SENT[0]]) {
    const { outcome } = await lw.client.intervene(id, { kind: 'inject_message', id: text.slice(0, 3), text });
    assert.equal(outcome, 'applied');
  }
  /** What people have said, in the model's last request. */
  const heard = () => lw.requests.at(-1).messages.flatMap(({ role, text }) => (role === 'user' ? text : []));
  const carryOn = async (from, prompt?: string) =>
    lw.ended((await lw.client.startJob({ agent: 'desk', from, prompt })).id);
  return { ...lw, id, approval, replies, heard, carryOn };
}

type Parked = Awaited<ReturnType<typeof parkedWithMessages>>;

const ENDINGS: Record<string, { code: string; agent?: Partial<Agent>; reply?: Error; end: (lw: Parked) => unknown }> = {
  'was cancelled': { code: 'cancelled', end: (lw) => lw.client.intervene(lw.id, { kind: 'cancel' }) },
  'was terminated in Temporal': { code: 'terminated', end: (lw) => lw.temporal.workflow.getHandle(lw.id).terminate() },
  'failed in its next model call': {
    code: 'model_rejected',
    reply: Object.assign(new Error('no good'), { statusCode: 400 }),
    end: (lw) => lw.answer(lw.approval, 'approve'),
  },
  'was denied more budget': {
    code: 'budget_spent',
    agent: { budget: { maxTurns: 1 } },
    async end(lw) {
      await lw.answer(lw.approval, 'approve');
      await lw.answer((await lw.parked(lw.id))[0], 'deny');
    },
  },
  'let its request for more budget expire': {
    code: 'budget_spent',
    agent: { budget: { maxTurns: 1 } },
    async end(lw) {
      // A request for budget waits a day, and no setting changes that. A trigger makes this job's request due at once.
      const requests = { on: 'insert on longwatch.approvals', when: `new.job_id = '${lw.id}'` };
      await beforeWrites(lw.db, requests, `new.expires_at := date_trunc('milliseconds', clock_timestamp())`);
      await lw.answer(lw.approval, 'approve');
      await lw.ended(lw.id);
      const { items } = await lw.client.listApprovals({ job: lw.id, status: 'expired' });
      assert.deepEqual(
        items.map(({ kind }) => kind),
        ['budget'],
      );
    },
  },
};

describe('messages that a job took and never answered (scripted model)', () => {
  for (const [how, { code, agent, reply, end }] of Object.entries(ENDINGS)) {
    it(`reach a follow-up, a fork and a retry, once and in order, when the job ${how}`, async () => {
      const lw = await parkedWithMessages(agent, reply);
      await end(lw);
      const { error, status } = await lw.ended(lw.id);
      assert.equal(error.code, code);
      lw.replies.second = 'Done.';

      const followUp = await lw.carryOn({ job: lw.id }, 'Next.');
      assert.deepEqual(lw.heard(), ['Go.', ...SENT, 'Next.']);
      assert.deepEqual(
        lw.requests.at(-1).messages.map(({ role }) => role),
        ['user', 'assistant', 'tool', 'user', 'user', 'user'],
      );
      await lw.carryOn({ job: followUp.id }, 'Last.');
      assert.deepEqual(lw.heard(), ['Go.', ...SENT, 'Next.', 'Last.']);
      await lw.carryOn({ job: lw.id, turn: 1 });
      assert.deepEqual(lw.heard(), ['Go.', ...SENT]);
      if (status !== 'failed') return;

      await lw.worker.stop();
      await lw.deploy({ budget: { maxTurns: 5 } });
      await lw.client.retryJob(lw.id);
      assert.equal((await lw.ended(lw.id)).status, 'completed');
      assert.deepEqual(lw.heard(), ['Go.', ...SENT]);
      await lw.carryOn({ job: lw.id }, 'Again.');
      assert.deepEqual(lw.heard(), ['Go.', ...SENT, 'Again.']);
    });
  }

  it('are left out of a fork from before a turn that answered them', async () => {
    const lw = await parkedWithMessages();
    await lw.answer(lw.approval, 'approve');
    await lw.ended(lw.id);

    await lw.carryOn({ job: lw.id, turn: 1 });
    assert.deepEqual(lw.heard(), ['Go.']);
  });

  it("reach a follow-up of a job that was cancelled before it had a prompt, ahead of the agent's own", async () => {
    const [asked, written] = [gate(), gate()];
    const lw = await desk(['Done.'], { prompt: () => (asked.open(), written.opened.then(() => 'Begin.')) });
    const { id } = await lw.client.startJob({ agent: 'desk' });
    await asked.opened;
    await lw.client.intervene(id, { kind: 'inject_message', text: 'Early.' });
    await lw.client.intervene(id, { kind: 'cancel' });
    written.open();
    await lw.ended(id);

    await lw.client.startJob({ agent: 'desk', from: { job: id } });
    const { messages } = await until(() => lw.requests[0]);
    assert.deepEqual(
      messages.map(({ text }) => text),
      ['Early.', 'Begin.'],
    );
  });
});
