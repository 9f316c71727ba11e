import assert from 'node:assert/strict';
import { maintained } from '../../maintenance/cases/helpers.js';
import { repairable } from '../../maintenance/helpers.js';
import { numbered, passing } from '../../passes/helpers.js';
import { failWrites } from '../../support/faults.js';
import { call, desk } from '../../support/longwatch.js';
import { until } from '../../support/until.js';

const SOON = 15_000;

/** Waits for the job's end, and checks that its log and the admins were told of the fault. */
async function endedWithFault(lw, client, id: string, what: RegExp) {
  const job = await client.waitForJob(id, { signal: AbortSignal.timeout(SOON) });
  const { items } = await client.readLog(id);
  const told = items.filter(({ code }) => code === 'closing_failed');
  assert.deepEqual([told.length, items.at(-1).type], [1, 'end']);
  assert.match(told[0].message, what);
  assert.match(told[0].message, /injected fault/);
  return job;
}

const toldAdmins = async (lw, agent: string) =>
  (await lw.client.listNotifications({ limit: 200 })).items.filter(
    (each) => each.agent === agent && /injected fault/.test(each.body),
  );

describe('a fault in one part of closing a job (scripted model)', () => {
  it('ends the job though its cases cannot be opened, and tells the admins once', async () => {
    const { lw, client, start, agent } = await maintained();
    await failWrites(lw.db, { on: 'insert on longwatch.cases' });

    for (const script of [[call('look')], [call('look')]]) {
      const job = await endedWithFault(lw, client, await start(script), /cases/);
      assert.deepEqual([job.status, job.output], ['completed', 'Done.']);
    }
    assert.equal((await toldAdmins(lw, agent)).length, 1);
  });

  it('fails a job whose conclusion cannot be stored, keeps none of it, and completes it on a retry', async () => {
    const conclude = () => ({ notifications: [{ title: 'First' }, { title: 'Second' }] });
    const lw = await desk(['Done.'], { conclude });
    const fault = await failWrites(lw.db, {
      on: 'insert on longwatch.notifications',
      when: `new.title::text <> '"First"'`,
    });
    const id = await lw.start();
    const titles = async () =>
      (await lw.client.listNotifications()).items.flatMap(({ jobId, title }) => (jobId === id ? title : []));

    const job = await endedWithFault(lw, lw.client, id, /conclusion/);
    assert.deepEqual([job.status, job.error.code, await titles()], ['failed', 'internal_error', []]);

    await fault.mend();
    await lw.client.retryJob(id);
    assert.equal((await lw.ended(id)).status, 'completed');
    assert.deepEqual([await titles(), lw.requests.length], [['Second', 'First'], 1]);
  });

  it('ends a pass whose state cannot be stored, and sets its events aside', async () => {
    const lw = await passing(() => Promise.reject(new Error('no good')), { events: { wake: '1ms' } });
    await failWrites(lw.db, { on: 'update on longwatch.pass_states', when: 'new.failures > 0' });
    await lw.client.addEvents(numbered(2));
    const { id } = await until(async () => (await lw.passes())[0]);

    assert.equal((await endedWithFault(lw, lw.client, id, /events/)).status, 'failed');
    assert.deepEqual(
      (await lw.events()).map(({ status }) => status),
      ['set_aside', 'set_aside'],
    );
  });

  it('ends a pass whose refused API key cannot be counted', async () => {
    const refuse = () => Promise.reject(Object.assign(new Error('bad key'), { statusCode: 401 }));
    const lw = await passing(refuse, { events: { wake: '1ms' } });
    await failWrites(lw.db, { on: 'update on longwatch.agents', when: 'new.key_failures > 0' });
    await lw.client.addEvents(numbered(1));
    const { id } = await until(async () => (await lw.passes())[0]);

    assert.equal((await endedWithFault(lw, lw.client, id, /API key/)).error.code, 'model_unauthorized');
    assert.equal((await lw.events())[0].status, 'waiting');
  });

  it('ends a maintenance attempt whose verdict cannot be stored, and frees its case', async () => {
    const lw = await repairable();
    const user = await lw.member();
    lw.scripts.fixer = () => 'I give up.';
    await user.report();
    await failWrites(lw.db, { on: 'update on longwatch.attempts', when: 'new.verdict is not null' });

    await endedWithFault(lw, user.client, await user.attempt(), /verdict/);
    assert.equal((await user.cases())[0].status, 'open');
  });

  it('tries the whole closing again after a deadlock, and skips nothing', async () => {
    const { lw, run, frontier, client } = await maintained();
    await failWrites(lw.db, { on: 'insert on longwatch.cases', sqlstate: '40P01', times: 1 });

    const { id } = await run([call('look')]);
    assert.equal((await frontier()).length, 1);
    assert.ok((await client.readLog(id)).items.every(({ code }) => code !== 'closing_failed'));
  });
});
