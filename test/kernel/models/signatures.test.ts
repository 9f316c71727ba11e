import assert from 'node:assert/strict';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../../client/kernel/base/package.js';
import { agents } from '../../fixtures/models.config.js';
import { installation } from '../../support/longwatch.js';
import { spawnCli } from '../../support/processes.js';
import { until } from '../../support/until.js';
import { scriptedProvider } from './wire.js';

describe('signed reasoning (scripted server)', () => {
  it('goes back to each provider unchanged after a killed worker and an approval', async () => {
    const signature = `Eq+/${'aB9_'.repeat(2000)}==`;
    const calls = [{ id: 'call_1', tool: 'pay', args: '{"amount":5}' }];
    const [lw, server] = await Promise.all([
      installation(),
      scriptedProvider([{ signature, calls }, { text: 'Paid.' }]),
    ]);
    const env = { ...lw.env, ...server.env, TEST_INSTALLATION: lw.name };
    const child = spawnCli(['worker', '--json', '--config', join(PACKAGE_ROOT, 'test/fixtures/models.config.ts')], {
      env,
    });

    await child.ready();
    const names = Object.keys(agents);
    const jobs = await Promise.all(names.map((agent) => lw.client.startJob({ agent, prompt: 'Pay.' })));
    const approvals = (await Promise.all(jobs.map(({ id }) => lw.parked(id)))).flat();
    // A step that dies with the worker would only add its heartbeat timeout to the test.
    const isIdle = async ({ id }) => {
      const { raw } = await lw.temporal.workflow.getHandle(id).describe();
      return !raw.pendingWorkflowTask && raw.pendingActivities.length === 0;
    };
    await Promise.all(jobs.map((job) => until(() => isIdle(job))));
    await child.kill('SIGKILL');
    await lw.work({ agents }, server.env);
    await Promise.all(approvals.map((approval) => lw.answer(approval, 'approve')));
    const ended = await Promise.all(jobs.map(({ id }) => lw.ended(id)));

    assert.deepEqual(
      ended.map(({ output }) => output),
      Array(4).fill('Paid.'),
    );
    assert.equal(server.requests.length, 8);
    const [anthropic, openai, google, compatible] = names.map((agent) => server.requestsTo(agent)[1].body);
    assert.deepEqual(anthropic.messages[1].content, [
      { type: 'thinking', thinking: ' Let me think.\n', signature },
      { type: 'redacted_thinking', data: `redacted ${signature}` },
      { type: 'tool_use', id: 'call_1', name: 'pay', input: { amount: 5 } },
    ]);
    assert.deepEqual(
      openai.input.slice(2).map((item) => [item.type, item.encrypted_content]),
      [
        ['reasoning', signature],
        ['function_call', undefined],
        ['function_call_output', undefined],
      ],
    );
    assert.deepEqual(
      google.contents[1].parts.map((part) => [part.functionCall.name, part.thoughtSignature]),
      [['pay', signature]],
    );
    assert.deepEqual(compatible.messages[2].tool_calls[0].extra_content, { google: { thought_signature: signature } });
  });
});
