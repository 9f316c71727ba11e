import assert from 'node:assert/strict';
import { until } from '../../support/until.js';
import { acpDesk, allowing } from './support.js';

const running = (command: string, toolCallId = command) => ({ toolCallId, kind: 'execute', rawInput: { command } });
const onlyAllowing = (command: string) => ({
  groups: { default: [{ tool: 'harness_execute', when: { command }, action: 'allow' }] },
});

describe('an ACP agent that reports nothing about its tool calls', () => {
  for (const [ids, toolCallId] of [
    ['different ids', undefined],
    ['the same id', 'call'],
  ]) {
    it(`is stopped at a long park, and does not run an earlier command again, with ${ids}`, async () => {
      const ran: string[] = [];
      const lw = await acpDesk(
        async ({ ask, say }) => {
          for (const command of ['pay', 'ship'])
            if ((await ask(running(command, toolCallId))) === 'once') ran.push(command);
          await say('Done.');
        },
        { hold: '1ms', config: onlyAllowing('pay') },
      );
      const job = await lw.start();
      const [approval] = await lw.parked(job);
      await lw.stopped(job);
      await lw.answer(approval, 'approve');

      assert.equal((await lw.ended(job)).output, 'Done.');
      assert.deepEqual(ran, ['pay', 'ship']);
    });
  }

  it('ends its job after it has asked twice at once for one tool call', async () => {
    const lw = await acpDesk(
      async ({ ask, say }) => say((await Promise.all([ask(running('ls')), ask(running('ls'))])).join()),
      { config: allowing('harness_execute') },
    );

    assert.equal((await lw.ended(await lw.start())).output, 'once,once');
  });

  it('hears of a cancel while an allowed command does not end, and is stopped if it ignores that', async () => {
    let answer;
    const lw = await acpDesk(async ({ ask }) => ((answer = await ask(running('serve'))), new Promise(() => {})), {
      config: allowing('harness_execute'),
    });
    const job = await lw.start();
    await until(() => answer);
    await lw.client.intervene(job, { kind: 'cancel' });

    assert.equal((await lw.ended(job)).status, 'cancelled');
    assert.equal(lw.seen.cancels, 1);
    assert.match(JSON.stringify(await lw.log(job)), /"status":"unknown"/);
    await until(() => lw.seen.processes === 0);
  });

  it('hears of a cancel while it waits for an answer', async () => {
    const lw = await acpDesk(({ ask }) => ask(running('pay')));
    const job = await lw.start();
    await lw.parked(job);
    await lw.client.intervene(job, { kind: 'cancel' });

    assert.equal((await lw.ended(job)).status, 'cancelled');
    assert.deepEqual([lw.seen.cancels, lw.seen.prompts.length], [1, 1]);
  });
});

describe('an ACP agent that makes the same request at every prompt', () => {
  it('is told of a denial once, and not prompted for ever', async () => {
    const lw = await acpDesk(({ shell }) => shell('pay'));
    const job = await lw.start();
    await lw.answer((await lw.parked(job))[0], 'deny');

    assert.equal((await lw.ended(job)).status, 'completed');
    assert.deepEqual([lw.seen.ran, lw.seen.prompts.length], [[], 2]);
  });

  it('does not repeat a command that may have run, though a rule allows it', async () => {
    const lw = await acpDesk(
      async ({ shell, crash, number }) => {
        if (number > 2) await shell('ls');
        await shell('pay', number === 1 ? crash : undefined);
      },
      { config: allowing('harness_execute') },
    );
    const job = await lw.start();
    await lw.answer((await lw.parked(job))[0], 'deny');

    assert.equal((await lw.ended(job)).status, 'completed');
    assert.deepEqual(lw.seen.ran, ['pay', 'ls']);
  });

  it('may repeat a command that has run only once it has done something else', async () => {
    const answers: string[] = [];
    const lw = await acpDesk(
      async ({ ask, number }) => {
        const commands = [['test', 'edit'], ['test'], ['test', 'edit', 'test']][number - 1];
        for (const command of commands) answers.push(`${command} ${await ask(running(command))}`);
      },
      { hold: '1ms', config: onlyAllowing('test') },
    );
    const job = await lw.start();
    const [approval] = await lw.parked(job);
    await lw.stopped(job);
    await lw.answer(approval, 'approve');

    assert.equal((await lw.ended(job)).status, 'completed');
    assert.deepEqual(answers.slice(-4), ['test no', 'test no', 'edit once', 'test once']);
  });
});
