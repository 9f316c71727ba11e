import assert from 'node:assert/strict';
import { activated, checksDownTo, repairable, REPAIRED, strictly } from './helpers.js';

describe('probation (scripted models)', () => {
  it('holds against a release neither the trouble that a retried job had before, nor a report', async () => {
    const lw = await repairable(strictly(2));
    const user = await lw.member();
    const { clerk } = lw.scripts;
    const refused = () => Promise.reject(Object.assign(new Error('no'), { statusCode: 400 }));
    lw.scripts.clerk = (asked) =>
      asked.messages[0].text === 'Thanks, hard' && !asked.instructions.includes('$20') ? refused() : clerk(asked);
    const failed = await user.run('Thanks, hard');
    await Promise.all([user.ended(failed), ...[1, 2, 3, 4].map(async () => user.ended(await user.run('Thanks')))]);
    const release = await activated(lw, user, REPAIRED);

    await user.client.retryJob(failed);
    assert.deepEqual([(await user.ended(failed)).status, (await user.ended(failed)).release], ['completed', release]);
    await user.report();
    assert.deepEqual((await lw.active()).activation.probation.seen, { jobs: 1, failed: 0, troubled: 0 });
  });

  it('waits for a first job that is parked, though later ones have ended well', async () => {
    const lw = await repairable(strictly(1));
    const user = await lw.member();
    const release = await activated(lw, user, REPAIRED);
    const parked = await user.run('It broke.');
    const { id: approvalId } = await user.asked(parked);
    await user.ended(await user.run('Thanks'));
    assert.equal((await lw.active()).activation.probation.status, 'watching');

    await user.client.intervene(parked, { kind: 'respond_to_approval', approvalId, decision: 'deny' });
    await user.ended(parked);
    assert.notEqual((await lw.active()).id, release);
  });

  it('goes on watching a release that a rollback returns to before it had passed', async () => {
    const lw = await repairable({ agent: { ...strictly(3).agent, checks: checksDownTo(5) } });
    const [user, other] = [await lw.member(), await lw.member()];
    const first = (await lw.active()).id;
    const second = await activated(lw, user, `${REPAIRED}Improvise.`);
    await activated(lw, other, 'Refund at most $5. Improvise.');

    await user.ended(await user.run('Live'));
    const { id, probation, standing } = await lw.active();
    assert.deepEqual(
      [id, probation.status, standing.isOnProbation, standing.comeback.cause],
      [second, 'watching', true, 'probation'],
    );
    assert.deepEqual([standing.removal.cause, standing.removal.isRollback], ['maintenance', false]);
    await user.ended(await user.run('Live'));
    assert.equal((await lw.active()).id, first);
  });
});
