import assert from 'node:assert/strict';
import { call, desk, installation, recordingModel, spyTool, uniqueName } from '../support/longwatch.js';
import { until } from '../support/until.js';

const skill = (body) => ({
  'SKILL.md': `---\nname: refunds\ndescription: How to refund\n---\n${body}`,
  'ref/a.md': 'More.',
});

/** An agent with a name, and so a history of releases, of its own. */
async function released(script, first, config = {}) {
  const lw = await installation();
  const agent = uniqueName('desk');
  const recording = recordingModel(script);
  let worker;
  const deploy = async (changes = {}) => {
    await worker?.stop();
    worker = await lw.work({
      ...config,
      agents: { [agent]: { model: recording.model, instructions: 'One.', ...first, ...changes } },
    });
    return (await lw.client.getRelease(agent, 'active')).id;
  };
  const start = async (prompt?) => (await lw.client.startJob({ agent, prompt })).id;
  return { ...lw, ...recording, agent, deploy, start, first: await deploy() };
}

describe('releases (scripted model)', () => {
  it('keeps a job on the release that it began with, and moves it only at a retry', async () => {
    const script = ({ turn, instructions }) =>
      turn === 1 ? call('pay') : instructions === 'One.' ? Promise.reject(new Error('no')) : instructions;
    const lw = await released(script, { tools: { pay: spyTool().tool }, modelRetries: { max: 0 } });
    const id = await lw.start();
    const [approval] = await lw.parked(id);
    const second = await lw.deploy({ instructions: 'Two.' });
    await lw.answer(approval, 'approve');

    const failed = await lw.ended(id);
    assert.deepEqual([failed.status, failed.release], ['failed', lw.first]);
    await lw.client.retryJob(id);
    const { output, release } = await lw.ended(id);
    assert.deepEqual([output, release], ['Two.', second]);
  });

  it('lists, compares and rolls back by compare-and-swap, one release further each time', async () => {
    const lw = await released(({ instructions }) => instructions, {});
    const [second, third] = [await lw.deploy({ instructions: 'Two.' }), await lw.deploy({ instructions: 'Three.' })];
    const { client, agent } = lw;
    assert.match(
      (await client.diffRelease(agent, 'active')).diff,
      /^--- a\/instructions.md\n\+\+\+ b\/instructions.md\n@@.*\n-Two\.\n[^]*\+Three\./,
    );

    const both = await Promise.allSettled([1, 2].map(() => client.rollBack(agent, { epoch: 3 })));
    assert.deepEqual(
      new Set(both.map((each) => each.value?.release ?? each.reason.code)),
      new Set([second, 'epoch_conflict']),
    );
    assert.equal((await client.rollBack(agent, { epoch: 4 })).release, lw.first);
    await assert.rejects(client.rollBack(agent, { epoch: 5 }), { code: 'unknown_release' });
    assert.equal((await lw.ended(await lw.start())).output, 'One.');
    const listed = (await client.listReleases(agent)).items.map(({ id, isActive, isConfigured }) => [
      id,
      isActive,
      isConfigured,
    ]);
    assert.deepEqual(listed, [
      [third, false, true],
      [second, false, false],
      [lw.first, true, false],
    ]);
    assert.equal((await client.activateRelease(agent, third, { epoch: 5, note: 'Fine\0' })).note, 'Fine\0');
    await assert.rejects(client.getRelease(agent, 'rel_\0'), { code: 'unknown_release' });
  });

  it("renders the release's template, else the config's, else the built-in one", async () => {
    const prompt = ({ render }) => [render('start'), render('ticket', { id: '{{id}}' })].join(' ');
    const lw = await released(({ messages }) => messages[0].text, {});
    await lw.deploy({ prompt, templates: { start: 'Begin {{now}}.', ticket: 'Ticket {{ id }}.' } });
    assert.equal((await lw.ended(await lw.start())).output, 'Begin {{now}}. Ticket {{id}}.');

    await lw.deploy({ prompt, templates: { ticket: 'Case {{id}}.' } });
    await lw.client.activateRelease(lw.agent, lw.first, { epoch: 3 });
    assert.equal((await lw.ended(await lw.start())).output, 'Do your work, as your instructions say. Case {{id}}.');
  });

  it('lists skills in the prompt, and loads one, or a file of it, on demand', async () => {
    const calls = [{ name: 'refunds' }, { name: 'refunds', file: 'ref/a.md' }, { name: 'none' }].map((args) => ({
      tool: 'load_skill',
      args,
    }));
    const lw = await desk([{ calls }, 'Done.'], { skills: { refunds: skill('Twice is a duplicate.') } });
    await lw.ended(await lw.start());

    assert.match(lw.requests[0].instructions, /^Help\.\n\n.*load_skill.*\n- refunds: How to refund$/);
    const [whole, file, unknown] = lw.results().map(({ text }) => text);
    assert.match(whole, /^Twice is a duplicate\.\n\n.*ref\/a\.md/);
    assert.deepEqual([file, unknown], ['More.', 'Not run: invalid arguments: name: choose from refunds.']);
  });

  it("binds a yes to a skill, even a standing one, to the skill's content", async () => {
    const script = ({ turn, messages }) =>
      turn === 1 ? call('load_skill', { name: 'refunds' }) : messages.at(-1).text;
    const lw = await released(
      script,
      { skills: { refunds: skill('Old.') } },
      { groups: { default: [{ tool: 'load_skill', action: 'ask' }] } },
    );
    const [approval] = await lw.parked(await lw.start());
    assert.match(approval.preview.text, /^Old\./);
    await lw.answer(approval, 'approve', { always: true });

    await lw.deploy({ instructions: 'Two.' });
    assert.match((await lw.ended(await lw.start())).output, /^Old\./);
    await lw.deploy({ skills: { refunds: skill('New.') } });
    const id = await lw.start();
    const again = await until(async () => (await lw.client.listApprovals({ job: id })).items[0]);
    assert.match(again.preview.text, /^New\./);
    assert.notEqual(again.argsHash, approval.argsHash);
  });
});
