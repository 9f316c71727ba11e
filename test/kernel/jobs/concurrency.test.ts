import assert from 'node:assert/strict';
import { createClient } from '../../../index.js';
import { afterTest } from '../../support/cleanup.js';
import { call, desk, spyTool, uniqueName } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';

async function newUser(lw) {
  const { id } = await lw.client.createUser({ id: uniqueName('u') });
  const client = createClient({ env: lw.env, user: id });
  afterTest(() => client.close());
  return { client, start: async (prompt) => (await client.startJob({ agent: 'desk', prompt })).id };
}

const tickets = (lw) => lw.db`select from longwatch.model_tickets where line like ${`${lw.name} %`}`;
const ONE_AT_ONCE = { concurrency: { models: { 'scripted/script': 1 } } };

describe('concurrency (scripted model)', () => {
  it("keeps to a model's limit over two workers, and serves a newcomer ahead of a busy user's line", async () => {
    const { open, opened } = gate();
    const order = [];
    let [atOnce, most] = [0, 0];
    const script = async ({ messages }) => {
      order.push(messages[0].text);
      most = Math.max(most, ++atOnce);
      await opened;
      atOnce--;
      return 'Done.';
    };
    const lw = await desk(script, {}, ONE_AT_ONCE);
    await lw.deploy();
    const busy = await Promise.all(Array.from({ length: 6 }, () => lw.start('busy')));
    await until(async () => (await tickets(lw)).length === 6);
    const other = await newUser(lw);
    const late = await other.start('newcomer');
    await until(async () => (await tickets(lw)).length === 7);
    open();

    for (const id of busy) assert.equal((await lw.ended(id)).status, 'completed');
    assert.equal((await other.client.waitForJob(late)).status, 'completed');
    assert.equal(most, 1);
    assert.ok(order.indexOf('newcomer') <= 2, order.join());
    assert.equal((await tickets(lw)).length, 0);
  });

  it("drops a lost worker's ticket, and charges nothing for a job that is cancelled in the line", async () => {
    const lw = await desk(['Done.'], {}, { ...ONE_AT_ONCE, heartbeatTimeout: '4s' });
    await lw.db`
      insert into longwatch.model_tickets (id, line, user_id, round, is_called, expires_at)
      values (${lw.name}, ${`${lw.name} scripted/script`}, 'admin', 0, true, now() + interval '1 hour')`;
    const [cancelled, waiting] = [await lw.start(), await lw.start()];
    await until(async () => (await tickets(lw)).length === 3);

    await lw.client.intervene(cancelled, { kind: 'cancel' });
    assert.equal((await lw.ended(cancelled)).usage.tokens, 0);
    assert.equal(lw.requests.length, 0);
    await lw.db`update longwatch.model_tickets set expires_at = now() where id = ${lw.name}`;

    assert.equal((await lw.ended(waiting)).status, 'completed');
    assert.equal(lw.requests.length, 1);
  });

  async function withFullLine() {
    const lw = await desk(['Done.'], {}, ONE_AT_ONCE);
    await lw.db`
      insert into longwatch.model_tickets (id, line, user_id, round, is_called, expires_at)
      values (${lw.name}, ${`${lw.name} scripted/script`}, 'admin', 0, true, now() + interval '1 hour')`;
    const id = await lw.start();
    await until(async () => (await tickets(lw)).length === 2);
    return { lw, id, free: () => lw.db`update longwatch.model_tickets set expires_at = now() where id = ${lw.name}` };
  }

  it('hands a turn that is only in the line to the next worker, without waiting out the grace or failing', async () => {
    const { lw, id, free } = await withFullLine();
    await lw.worker.stop({ graceMs: 3_600_000 });
    await free();
    await lw.deploy();

    const { status, target } = await lw.ended(id);
    assert.deepEqual([status, target.attempt, await lw.log(id, 'progress')], ['completed', 1, []]);
  });

  it('does not call the model for a job that was paused in the line', async () => {
    const { lw, id, free } = await withFullLine();
    await lw.client.intervene(id, { kind: 'pause_resume', paused: true });
    await free();
    await until(async () => (await tickets(lw)).length === 0);
    assert.equal(lw.requests.length, 0);

    await lw.client.intervene(id, { kind: 'pause_resume', paused: false });
    assert.deepEqual([(await lw.ended(id)).status, lw.requests.length], ['completed', 1]);
  });

  for (const where of ['model', 'tool'])
    it(`finishes another user's job while a busy one's calls of a ${where} hang, and then all of those, once each`, async () => {
      const { open, opened } = gate();
      let hanging = 0;
      const hang = (here, who) => here === where && who === 'busy' && (hanging++, opened);
      const pay = spyTool({ approval: false, run: async ({ who }) => (await hang('tool', who), 'paid') });
      const script = async ({ turn, messages: [{ text: who }] }) =>
        turn > 1 ? 'Done.' : (await hang('model', who), call('pay', { who }));
      const lw = await desk(script, { tools: { pay: pay.tool } }, { concurrency: { worker: 4 } });
      const busy = await Promise.all(Array.from({ length: 7 }, () => lw.start('busy')));
      await until(() => hanging === 3);

      const other = await newUser(lw);
      const job = await other.client.waitForJob(await other.start('other'), { signal: AbortSignal.timeout(40_000) });
      assert.deepEqual([job.status, hanging], ['completed', 3]);
      open();

      for (const id of busy) {
        const { status, target } = await lw.ended(id);
        assert.deepEqual([status, target.attempt, await lw.log(id, 'progress')], ['completed', 1, []]);
      }
      assert.deepEqual([pay.runs.length, lw.requests.length], [8, 16]);
    });
});
