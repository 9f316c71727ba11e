import assert from 'node:assert/strict';
import { maintained } from '../maintenance/cases/helpers.js';
import { assertFails, shell } from './helpers.js';

describe('longwatch cases', () => {
  it("lists, shows and decides, and keeps a model's words inert", async () => {
    const { lw, agent, token, report } = await maintained({ worker: false });
    const id = await report('The \u001b[31mledger moved.', [{ kind: 'job', ref: 'job_gone' }]);
    const cli = shell({ LONGWATCH_URL: (await lw.serve()).url, LONGWATCH_TOKEN: token });

    assert.match((await cli.run('cases')).stdout, /ready +4 +1× in 1 job +The \\u001b\[31mledger moved/);
    assert.match((await cli.run('cases', 'defer', id, '2d', '--reason', 'Later.')).stdout, /is deferred until \d{4}/);
    assert.equal((await cli.json('cases', 'select', id)).case.status, 'selected');
    assert.match((await cli.run('cases', 'quiet', agent)).stdout, /^Quiet\./);
    assert.equal((await cli.json('cases', 'abandon', id)).case.status, 'cancelled');
    await assertFails(cli.run('cases', 'select', id), 'decision_refused', /is cancelled/);

    const { stdout } = await cli.run('cases', 'show', id);
    assert.match(
      stdout,
      /The \\u001b\[31mledger[^]*job_gone.*\n +Not found[^]*deferred until .*: Later\.[^]*abandoned by/,
    );
  });
});
