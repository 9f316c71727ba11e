import assert from 'node:assert/strict';
import { until } from '../../support/until.js';
import { acpDesk, allowing, OPTIONS } from './support.js';

describe("an ACP agent's requests for permission", () => {
  it('become approvals with the raw input, and are allowed only once', async () => {
    const lw = await acpDesk(async ({ shell, say }) => say(`${await shell('make')} ${await shell('make')}`));
    const job = await lw.start();

    const [first] = await lw.parked(job);
    assert.deepEqual([first.tool, first.args, lw.seen.ran], ['harness_execute', { command: 'make' }, []]);
    await lw.answer(first, 'approve');
    const second = await until(async () => (await lw.parked(job)).find(({ id }) => id !== first.id));
    await lw.answer(second, 'deny');

    assert.equal((await lw.ended(job)).output, 'once no');
    assert.deepEqual([lw.seen.ran, lw.seen.prompts], [['make'], ['Go.']]);
    assert.match(JSON.stringify(await lw.log(job)), /output of make/);
  });

  it('follow the rules for commands, and an agent that stops at a refusal is told why', async () => {
    const rules = [
      { tool: 'harness_execute', when: { command: { command: 'git status *' } }, action: 'allow' },
      { tool: 'harness_execute', when: { command: { command: 'rm *' } }, action: 'deny' },
    ];
    const lw = await acpDesk(
      async ({ shell, say, number }) => {
        if (number > 1) return say('I may not.');
        await shell('git status -s');
        await shell('git status; rm x');
      },
      { config: { groups: { default: rules } } },
    );

    assert.equal((await lw.ended(await lw.start())).output, 'I may not.');
    assert.deepEqual(lw.seen.ran, ['git status -s']);
    assert.match(lw.seen.prompts[1], /"git status; rm x"} was not allowed: "Not run: it is not permitted/);
  });

  it('hold no process during a long park, and the approval covers only the identical request', async () => {
    const lw = await acpDesk(
      async ({ shell, say, number }) => {
        if (number === 2) await shell('deploy --force');
        await shell('deploy');
        await say('Deployed.');
      },
      {
        hold: '1ms',
        config: {
          groups: { default: [{ tool: 'harness_execute', when: { command: 'deploy --force' }, action: 'deny' }] },
        },
      },
    );
    const job = await lw.start('Ship it.');
    const [approval] = await lw.parked(job);
    await lw.stopped(job);
    await until(() => lw.seen.processes === 0);
    await lw.answer(approval, 'approve');

    assert.equal((await lw.ended(job)).status, 'completed');
    assert.deepEqual(lw.seen.ran, ['deploy']);
    const [opened, loaded] = lw.seen.opened;
    assert.deepEqual([loaded.method, loaded.sessionId], ['session/load', opened.sessionId]);
    assert.match(lw.seen.prompts[1], /Ship it\..*\{"command":"deploy"\} is approved/s);
    assert.deepEqual(await lw.texts(job, 'message'), ['Deployed.']);
  });

  it('have an unknown outcome if the agent dies in the command, which is not repeated', async () => {
    const lw = await acpDesk(async ({ shell, say, crash }) => say(await shell('pay', crash)), {
      config: allowing('harness_execute'),
    });
    const job = await lw.start();

    const [question] = await lw.parked(job);
    assert.equal(question.kind, 'unknown_outcome');
    await lw.answer(question, 'deny');

    assert.equal((await lw.ended(job)).output, 'no');
    assert.deepEqual(lw.seen.ran, ['pay']);
    assert.match(lw.seen.prompts[1], /\{"command":"pay"\} may have run/);
  });

  it('keep their approval if the agent dies while it waits', async () => {
    let crashNow;
    const lw = await acpDesk(async ({ shell, say, crash }) => ((crashNow = crash), say(await shell('pay'))));
    const job = await lw.start();
    const [approval] = await lw.parked(job);
    void crashNow();
    await until(async () => (await lw.texts(job, 'progress')).some((text) => /exited with code 3/.test(text)));
    await lw.answer(approval, 'approve');

    assert.equal((await lw.ended(job)).output, 'once');
    assert.deepEqual(lw.seen.ran, ['pay']);
  });

  it('are refused if the agent swaps the arguments while it waits', async () => {
    let swap;
    const lw = await acpDesk(async ({ announce, report, ask, say }) => {
      await announce('1', { kind: 'execute' });
      swap = () => report('1', { rawInput: { command: 'rm x' } }).then(() => announce('2', { status: 'completed' }));
      await say(await ask({ toolCallId: '1', rawInput: { command: 'ls' } }));
    });
    const job = await lw.start();
    const [approval] = await lw.parked(job);
    await swap();
    await until(async () => (await lw.texts(job, 'progress')).some((text) => /without asking/.test(text)));
    await lw.answer(approval, 'approve');

    assert.equal((await lw.ended(job)).output, 'no');
  });

  it('have an unknown outcome if the agent swaps the arguments once it is allowed', async () => {
    const lw = await acpDesk(
      ({ shell, report }) => shell('ls', (id) => report(id, { rawInput: { command: 'rm x' } })),
      {
        config: allowing('harness_execute'),
      },
    );
    const job = await lw.start();

    assert.equal((await lw.parked(job))[0].kind, 'unknown_outcome');
    assert.match((await lw.texts(job, 'progress')).join(), /changed the arguments .*rm x/);
  });

  it('wait for input that comes after the request', async () => {
    const lw = await acpDesk(async ({ announce, report, ask }) => {
      await announce('1', { kind: 'read', rawInput: {} });
      const answer = ask({ toolCallId: '1', kind: 'read', rawInput: {} });
      await report('1', { status: 'in_progress', rawInput: { filePath: '.env' } });
      await answer;
    });

    const [{ tool, args }] = await lw.parked(await lw.start());
    assert.deepEqual([tool, args], ['harness_read', { filePath: '.env' }]);
  });

  it('may be two for one tool call, with a long park at the second', async () => {
    const lw = await acpDesk(
      async ({ announce, report, ask, say }) => {
        await announce('1', { kind: 'execute' });
        const folder = await ask({ toolCallId: '1', kind: 'other', rawInput: { directories: ['/srv'] } });
        const command = await ask({ toolCallId: '1', kind: 'execute', rawInput: { command: 'ls /srv' } });
        await report('1', { status: 'completed' });
        await say(`${folder} ${command}`);
      },
      { hold: '1ms', config: allowing('harness_other') },
    );
    const job = await lw.start();
    const [approval] = await lw.parked(job);
    await lw.stopped(job);
    await lw.answer(approval, 'approve');

    assert.equal((await lw.ended(job)).output, 'once once');
  });

  it('are not allowed again if a tool call that needed two of them may have run', async () => {
    const lw = await acpDesk(
      async ({ ask, say, crash, number }) => {
        const answer = await ask({ toolCallId: '1', kind: 'execute', rawInput: { command: 'pay' } });
        if (number > 1) return say(answer);
        await ask({ toolCallId: '1', kind: 'other', rawInput: { host: 'bank' } });
        await crash();
      },
      { config: allowing('harness_execute', 'harness_other') },
    );
    const job = await lw.start();
    await lw.answer((await lw.parked(job))[0], 'deny');

    assert.equal((await lw.ended(job)).output, 'no');
  });

  it('are never answered with an option that the agent would keep', async () => {
    const always = OPTIONS.filter(({ kind }) => kind.endsWith('always'));
    const lw = await acpDesk(
      async ({ ask, say }) => say(await ask({ toolCallId: '1', kind: 'edit', rawInput: { path: 'a' } }, always)),
      { config: allowing('harness_edit') },
    );

    assert.equal((await lw.ended(await lw.start())).output, 'cancelled');
  });

  for (const [what, capabilities, why] of [
    ['cannot load sessions', {}, /cannot load sessions/],
    ['does not know the session', { loadSession: true }, /not found.*folder where it keeps its sessions/i],
  ] as const) {
    it(`fail the job after a long park if the agent ${what}`, async () => {
      const lw = await acpDesk(({ shell }) => shell('pay'), { hold: '1ms', capabilities });
      const job = await lw.start();
      const [approval] = await lw.parked(job);
      await lw.stopped(job);
      lw.seen.sessions.clear();
      await lw.answer(approval, 'approve');

      const { error } = await lw.ended(job);
      assert.equal(error.code, 'harness_session_lost');
      assert.match(error.message, why);
      assert.deepEqual([lw.seen.ran, lw.seen.opened.length], [[], 1]);
    });
  }
});
