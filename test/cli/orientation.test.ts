import assert from 'node:assert/strict';
import { idleAgent } from '../orientation/helpers.js';
import { selfSteering, stage } from '../orientation/steering-helpers.js';
import { READ } from '../untrusted/helpers.js';
import { assertFails, memberShell, shell } from './helpers.js';

describe('orientation commands', () => {
  it('sets, stages, adopts, lists and clears, and shows the text inert', async () => {
    const lw = await idleAgent();
    const cli = await memberShell(lw);
    const run = (...args: string[]) => cli.run('orientation', ...args);
    const json = (...args: string[]) => cli.json('orientation', ...args);

    const staged = await json('stage', lw.agent, 'Later.', '--mode', 'repair');
    const first = await json('set', lw.agent, 'Now\x1b[2J\u202e.', '--source', 'ticket\x1b[2J');
    const [shown, listed] = await Promise.all([
      run('show', lw.agent),
      run('list', lw.agent),
      assertFails(
        run('adopt', staged.id),
        'orientation_conflict',
        new RegExp(`${first.revision}, and you expected none`),
      ),
      assertFails(run('set', lw.agent, ''), 'invalid_request', /orientation clear/),
      assertFails(run('set', lw.agent, 'All.', '--everyone'), 'forbidden', /orientation stage/),
    ]);
    assert.match(shown.stdout, /source: ticket\\u001b\[2J\n\n {4}Now\\u001b\[2J\\u202e\.\n$/);
    assert.match(listed.stdout, new RegExp(`${first.revision} +live .*Now\\\\u001b.*\n${staged.id} +staged +repair`));
    assert.deepEqual((await lw.client.listOrientations({ kind: 'agent', agent: lw.agent })).items, []);

    assert.equal((await json('adopt', staged.id, '--parent', first.revision)).position, 2);
    assert.match((await run('clear', lw.agent)).stdout, /withdrawn/);
    assert.equal(await json('show', lw.agent), null);
  });

  it("shows an admin an agent's offers with their mark, and adopts or declines them", async () => {
    const lw = await selfSteering();
    const job = await lw.user.run(stage('agent', 'Clean.'), READ, stage('agent', 'Marked.'));
    const [clean, , marked] = await lw.user.results(job.id);
    const { url, token } = await lw.serve();
    const cli = shell({ LONGWATCH_URL: url, LONGWATCH_TOKEN: token });
    const run = async (...args: string[]) => (await cli.run('orientation', ...args)).stdout;

    const [listed, shown] = await Promise.all([run('list', lw.agent, '--everyone'), run('show', marked.revision)]);
    assert.match(
      listed,
      new RegExp(`offered, untrusted .*the agent, in a job for ${lw.user.id} +Marked.\n.* offered  `),
    );
    assert.match(shown, new RegExp(`may hold untrusted content.*: a job of ${lw.agent}`));

    const [declined, adopted] = await Promise.all([run('discard', clean.revision), run('adopt', marked.revision)]);
    assert.match(declined, /^Declined/);
    assert.match(adopted, /^Adopted[^]*marks each job/);
  });
});
