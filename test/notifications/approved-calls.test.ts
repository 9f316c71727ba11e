import assert from 'node:assert/strict';
import { OutcomeUnknown } from '../../core/kernel/base/errors.js';
import { scriptedModel } from '../../testing/index.js';
import { obedientDesk, pay, payTool } from '../kernel/access/helpers.js';
import { afterTest } from '../support/cleanup.js';
import { call, installation, uniqueName } from '../support/longwatch.js';
import { until } from '../support/until.js';
import { receiver } from './receivers.js';

const FAILED = 'pay was approved, then failed';
const UNKNOWN = 'pay was approved, but its outcome is unknown';
const never = () => new Promise(() => {});
function fail(): never {
  throw new Error('a private cause');
}

const noticesOf = async ({ client }) => (await client.listNotifications({ exceptKind: 'approval' })).items.toReversed();
const titlesOf = async (person) => (await noticesOf(person)).map(({ title }) => title);

/** Ann's job calls `pay`, which Bob's role approves. */
async function office(definition, config = {}) {
  const role = uniqueName('finance');
  const tool = payTool({ ...definition, approval: { approvers: [role] } }).tool;
  const lw = await obedientDesk({ tools: { pay: tool } }, config);
  const [ann, bob] = [await lw.person(), await lw.person(role)];
  const job = await ann.start(pay(1));
  return { lw, role, ann, bob, job, approval: await ann.parked(job) };
}

describe('an approved call that does not succeed (scripted model)', () => {
  it("is reported to the approver and the job's user, on their channels too, without its error", async () => {
    const server = await receiver();
    const notifications = { allowedHosts: [server.url], publicUrl: 'https://agents.example.test' };
    const { lw, ann, bob, job, approval } = await office({ run: fail }, { notifications });
    afterTest(() => lw.db`truncate longwatch.notification_settings`);
    for (const { client } of [ann, bob])
      await client.addChannel({ type: 'webhook', url: server.url, kinds: ['system'] });

    await bob.answer(approval, 'approve');
    await ann.ended(job);
    await until(() => server.requests.length === 2);

    const link = `https://agents.example.test/approvals/${approval.id}`;
    for (const person of [ann, bob]) {
      const [notice, ...more] = await noticesOf(person);
      assert.deepEqual([notice.title, notice.link, notice.resolution, more], [FAILED, link, null, []]);
      await person.client.getApproval(notice.approval.id);
      const { raw, body } = server.requests.find((request) => request.body.data.user === person.id);
      assert.deepEqual([body.data.title, body.data.link, raw.includes('private')], [FAILED, link, false]);
    }
    // An older worker would cancel the delivery of any that had an `approval_id`.
    const stored =
      await lw.db`select approval_id from longwatch.notifications where job_id = ${job} and kind = 'system'`;
    assert.deepEqual(
      stored.map(({ approvalId }) => approvalId),
      [null, null],
    );
    await lw.client.updateUser(bob.id, { role: 'member' });
    const [{ approval: hidden, jobId, link: noLink }] = await noticesOf(bob);
    assert.deepEqual([hidden, jobId, noLink], [null, null, null]);
  });

  it('is reported once to a user who approved their own call, and a success or a denial is not', async () => {
    const lw = await obedientDesk({ tools: { pay: payTool({ run: ({ amount }) => amount === 1 || fail() }).tool } });
    const ann = await lw.person();
    const job = await ann.start(pay(1), pay(2), pay(3));

    for (const decision of ['approve', 'deny', 'approve']) await ann.answer(await ann.parked(job), decision);
    await ann.ended(job);

    assert.deepEqual(await titlesOf(ann), [FAILED]);
  });

  it('is reported as unknown when it times out, and once only though the second run is denied', async () => {
    const { ann, bob, job, approval } = await office({ run: never, timeout: '100ms' });

    await bob.answer(approval, 'approve');
    const again = await ann.parked(job);
    assert.deepEqual([again.kind, await titlesOf(ann)], ['unknown_outcome', [UNKNOWN]]);
    await bob.answer(again, 'deny');
    await ann.ended(job);

    assert.deepEqual([await titlesOf(ann), await titlesOf(bob)], [[UNKNOWN], [UNKNOWN]]);
  });

  for (const [ending, second, expected] of [
    [
      'stays unknown when a second run fails, which both approvers hear of',
      fail,
      [
        [UNKNOWN, false],
        [FAILED, false],
      ],
    ],
    ['is no longer unknown once a second run succeeds', () => 'paid\0', [[UNKNOWN, true]]],
  ])
    it(ending, async () => {
      let runs = 0;
      const run = () => (++runs === 1 ? Promise.reject(new OutcomeUnknown('no answer')) : second());
      const { lw, role, ann, bob, job, approval } = await office({ run });
      const eve = await lw.person(role);

      await bob.answer(approval, 'approve');
      await eve.answer(await ann.parked(job), 'approve');
      await ann.ended(job);

      const notices = await noticesOf(bob);
      assert.deepEqual(
        notices.map(({ title, resolution }) => [title, resolution !== null]),
        expected,
      );
      assert.match(notices.at(-1).resolution ?? notices.at(-1).body, /earlier run may have had an effect/);
      assert.deepEqual(await titlesOf(eve), second === fail ? [FAILED] : []);
    });

  it('is not sent as unknown to a channel that is asked whether to run it again', async () => {
    const server = await receiver();
    const config = { notifications: { allowedHosts: [server.url] } };
    const lw = await obedientDesk({ tools: { pay: payTool({ run: never, timeout: '100ms' }).tool } }, config);
    afterTest(() => lw.db`truncate longwatch.notification_settings`);
    const ann = await lw.person();
    const add = (kinds) => ann.client.addChannel({ type: 'webhook', url: server.url, kinds });
    const [both, systemOnly] = [await add(['approval', 'system']), await add(['system'])];
    const job = await ann.start(pay(1));

    await ann.answer(await ann.parked(job), 'approve');
    await ann.parked(job);

    const { items } = await ann.client.listNotifications({ limit: 2 });
    assert.deepEqual(
      items.map(({ title, deliveries }) => [title, deliveries.map(({ channel }) => channel)]),
      [
        [UNKNOWN, [systemOnly.id]],
        ['desk does not know whether pay ran', [both.id]],
      ],
    );
  });

  it('is reported when every try of an idempotent tool times out', async () => {
    const { ann, bob, job, approval } = await office({ run: never, timeout: '50ms', effect: 'idempotent' });

    await bob.answer(approval, 'approve');

    await until(async () => (await titlesOf(bob)).length > 0);
    await ann.client.intervene(job, { kind: 'cancel' });
    await ann.ended(job);
    assert.deepEqual([await titlesOf(ann), await titlesOf(bob)], [[UNKNOWN], [UNKNOWN]]);
  });

  it('is reported when its job is cancelled before it starts', async () => {
    const { ann, bob, job, approval } = await office({});

    await ann.client.intervene(job, { kind: 'pause_resume', paused: true });
    await bob.answer(approval, 'approve');
    await ann.client.intervene(job, { kind: 'cancel' });
    await ann.ended(job);

    const titles = ['desk did not run pay, which was approved'];
    assert.deepEqual([await titlesOf(ann), await titlesOf(bob)], [titles, titles]);
  });

  it('is reported when it is a sub-agent that fails', async () => {
    const lw = await installation();
    const tools = { pay: { agent: 'payer', approval: {} } };
    await lw.work({
      agents: {
        desk: { model: scriptedModel([call('pay', { prompt: 'Pay.' }), 'Done.']), instructions: 'Help.', tools },
        payer: { model: scriptedModel([]), instructions: 'Pay.', modelRetries: { max: 0 } },
      },
    });
    const client = lw.client.as((await lw.client.createUser({ id: uniqueName('u') })).id);
    const { id } = await client.startJob({ agent: 'desk', prompt: 'Go.' });
    const approval = await until(async () => (await client.listApprovals({ job: id })).items[0]);

    await client.intervene(id, { kind: 'respond_to_approval', approvalId: approval.id, decision: 'approve' });
    await client.waitForJob(id);

    assert.deepEqual(await titlesOf({ client }), [FAILED]);
  });
});
