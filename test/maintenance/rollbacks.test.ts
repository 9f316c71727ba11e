import assert from 'node:assert/strict';
import { shell } from '../cli/helpers.js';
import { issueToken } from '../../store/kernel/access/tokens.js';
import { activated, checksDownTo, FIRST, repairable, REPAIRED, strictly } from './helpers.js';

const summary = ({ removal, comeback }) => [removal.cause, removal.isRollback, removal.actor, comeback?.cause];

describe('releases and cases after a rollback (scripted models)', () => {
  it("follows a repair through a person's rollback, an activation and two deploys, and keeps notes from members", async () => {
    const lw = await repairable(strictly(1));
    const { client, agent } = lw;
    const user = await lw.member();
    const first = (await lw.active()).id;
    const release = await activated(lw, user, REPAIRED);
    const repair = async () => (await user.cases())[0].repair;
    assert.deepEqual(await repair(), {
      release,
      activeRelease: release,
      isOnProbation: true,
      isBuiltOn: false,
      removal: null,
      comeback: null,
    });
    await user.ended(await user.run('Thanks'));
    assert.deepEqual([(await repair()).isOnProbation, (await lw.active()).rollsBackTo], [false, first]);

    const { at } = await client.rollBack(agent, { epoch: 2, note: 'Too strict.' });
    const removal = { cause: 'rollback', isRollback: true, actor: 'admin', at };
    const shown = await client.getRelease(agent, release);
    assert.deepEqual([shown.probation.status, shown.repair.previous, shown.rollsBackTo], ['passed', first, null]);
    assert.deepEqual(shown.standing.removal, { ...removal, note: 'Too strict.' });
    assert.deepEqual(await repair(), { ...shown.standing, activeRelease: first, removal: { ...removal, note: null } });

    await client.activateRelease(agent, release, { epoch: 3 });
    assert.deepEqual(summary(await repair()), ['rollback', true, 'admin', 'person']);

    await lw.worker.stop();
    const worker = await lw.deploy({ instructions: 'Newer.' });
    const newer = (await lw.active()).id;
    assert.deepEqual(summary(await repair()), ['deploy', false, null, undefined]);
    await worker.stop();
    await lw.deploy({ instructions: FIRST });
    assert.deepEqual(summary((await client.getRelease(agent, newer)).standing), ['deploy', true, null, undefined]);
    assert.equal((await repair()).activeRelease, first);

    const { items } = await client.listActivations(agent, { release });
    assert.deepEqual(
      items.map(({ cause }) => cause),
      ['deploy', 'person', 'rollback', 'maintenance'],
    );
  });

  it('keeps a case resolved while the active release descends from its repair', async () => {
    const lw = await repairable({ agent: { checks: checksDownTo(10, 5) } });
    const { admin, agent } = lw;
    const first = (await lw.active()).id;
    await activated(lw, admin, REPAIRED);
    const [{ id }] = await admin.cases();
    await activated(lw, admin, 'Refund at most $10.');
    const third = await activated(lw, admin, 'Refund at most $5.');
    const cli = shell({
      LONGWATCH_URL: (await lw.serve()).url,
      LONGWATCH_TOKEN: (await issueToken(lw.db, 'admin')).token,
    });
    const shown = async () => (await cli.run('cases', 'show', id)).stdout;
    assert.match(await shown(), new RegExp(` resolved\\n[^]*New jobs get ${third}, which builds on it`));

    await lw.client.activateRelease(agent, first, { epoch: 4 });
    assert.match(await shown(), new RegExp(` repair replaced\\n[^]*New jobs get ${first}\\.`));
  });

  it('says in the CLI that probation rolled a repair back, also for a case that an older build closed', async () => {
    const lw = await repairable(strictly(1));
    const { admin, agent } = lw;
    const first = (await lw.active()).id;
    const release = await activated(lw, admin, `${REPAIRED}Improvise.`);
    const [{ id }] = await admin.cases();
    // What an older build stored, after retention has deleted the attempt.
    await lw.db`
      update longwatch.case_records set reason = to_json(${`activated: ${release} is active`}::text)
      where case_id = ${id} and type = 'resolved'`;
    await lw.db`delete from longwatch.jobs where id = ${(await lw.active()).repair.jobId}`;
    await admin.ended(await admin.run('Live'));

    const cli = shell({
      LONGWATCH_URL: (await lw.serve()).url,
      LONGWATCH_TOKEN: (await issueToken(lw.db, 'admin')).token,
    });
    const commands = [
      ['cases', 'show', id],
      ['releases', agent],
      ['releases', 'history', agent],
      ['releases', 'diff', agent, release],
    ];
    const [shown, listed, history, diff] = await Promise.all(
      commands.map(async (args) => (await cli.run(...args)).stdout),
    );
    assert.match(shown, new RegExp(`repair rolled back\\n[^]*${release} is not active. New jobs get ${first}`));
    assert.match(shown, /rolled back automatically for failing probation at \d{4}.*1 of 1 had trouble/);
    assert.doesNotMatch(shown, / is active/);
    assert.match(listed, new RegExp(`${release} +self-made +rolled back automatically`));
    assert.match(history, new RegExp(`${first} +${release} +rollback on probation`));
    assert.match(diff, new RegExp(`^${release} compared with ${first}:`));

    await lw.client.activateRelease(agent, release, { epoch: 3 });
    const { regressed } = (await admin.client.getFrontier({ agent })).items.find(({ kind }) => kind === 'regression');
    assert.deepEqual([regressed.activeRelease, ...summary(regressed)], [release, 'probation', true, null, 'person']);
  });
});
