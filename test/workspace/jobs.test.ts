import { afterTest } from '../support/cleanup.js';
import assert from 'node:assert/strict';
import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { shell } from '../cli/helpers.js';
import { refusal, served } from '../kernel/http/helpers.js';
import { tempFolder } from '../support/cleanup.js';
import { spawnCli } from '../support/processes.js';
import { until } from '../support/until.js';
import { shellCall, sleeper, UNCONFINED } from './helpers.js';
import { workshop, write } from './workshop.js';

describe('jobs with a workspace (real Temporal and Postgres, scripted model)', () => {
  it('parks on one worker and resumes on another, with the same tools and files', async () => {
    const lw = await workshop({ shell: true });
    const [here, there] = [tempFolder(), tempFolder()];
    const first = await lw.deploy({ TMPDIR: here });
    const id = await lw.run(
      [write('notes/plan.md', 'plan\n'), write('../outside', 'x'), write('run', 'cat notes/*', { executable: true })],
      [shellCall('echo made > notes/shell.md; mkdir empty; ln -s notes link')],
      [shellCall('./run; ls -F')],
    );
    await lw.answer((await lw.parked(id))[0], 'approve');
    await until(() => lw.requests.length === 3);
    const [approval] = await lw.parked(id);
    const before = await lw.client.listFiles(id);

    await first.stop();
    await lw.deploy({ TMPDIR: there, ...UNCONFINED });
    await lw.answer(approval, 'approve');

    assert.equal((await lw.ended(id)).output, '[Exit code 0]\nplan\nmade\nempty/\nlink@\nnotes/\nrun*\n');
    assert.deepEqual(await lw.client.listFiles(id), before);
    assert.deepEqual(lw.requests.at(-1).tools, lw.requests[0].tools);
    assert.equal(lw.requests[0].tools.filter((name) => name.startsWith('workspace_')).length, 6);
    assert.match(lw.requests[1].messages.at(-2).text, /^Not run: .*path: must stay in the workspace/);
    assert.deepEqual(readdirSync(here), []);
    await until(() => readdirSync(there).length === 0);
  });

  it('ends background processes at a park, a sub-agent, a pause, a cancel and the end, and spares a sibling', async () => {
    const lw = await workshop({ shell: { approval: false } });
    await lw.deploy(UNCONFINED);
    const flags = tempFolder();
    const after = (flag: string) => `touch ${flags}/${flag}.waits; until [ -e ${flags}/${flag} ]; do sleep 0.02; done`;
    const raise = (flag: string) => writeFileSync(join(flags, flag), '');
    const leaving = ({ command }) => [shellCall(`echo saved > f; ${command} &`)];

    async function park() {
      const [earlier, siblings] = [sleeper(), sleeper()];
      const sibling = shellCall(`${after('sibling')}; echo whole > g; ${siblings.command} &`);
      const id = await lw.run(leaving(earlier), [sibling, { tool: 'gated' }, { tool: 'brief' }]);
      const approval = await until(async () => (await lw.parked(id)).find(({ tool }) => tool === 'gated'));
      assert.equal(earlier.isRunning(), false);
      const codes = (await lw.log(id)).map(({ type, code }) => code ?? type);
      assert.ok(codes.slice(0, codes.indexOf('approval')).includes('background_ended'));

      await until(async () => (await lw.log(id, 'tool_result')).some(({ status }) => status === 'expired'));
      raise('sibling');
      await until(async () => (await lw.log(id, 'progress')).filter(({ code }) => code === 'background_ended')[1]);
      assert.deepEqual([siblings.isRunning(), await lw.saved(id)], [false, { f: 'saved\n', g: 'whole\n' }]);
      await lw.answer(approval, 'approve');
      assert.equal((await lw.ended(id)).status, 'completed');
    }

    async function subAgent() {
      const background = sleeper();
      const prompt = JSON.stringify([[{ tool: 'gated' }], [{ tool: 'workspace_list' }]]);
      const id = await lw.run(leaving(background), [{ tool: 'helper', args: { prompt } }]);
      const { jobId } = await until(async () =>
        (await lw.log(id, 'progress')).find(({ code }) => code === 'sub_agent'),
      );
      const [approval] = await lw.parked(jobId);
      assert.equal(background.isRunning(), false);
      await lw.answer(approval, 'approve');
      assert.equal((await lw.ended(id)).output, '[The folder is empty.]');
    }

    async function pause() {
      const background = sleeper();
      const id = await lw.run(leaving(background), [shellCall(after('pause'))]);
      await until(() => existsSync(join(flags, 'pause.waits')) && background.isRunning());
      await lw.client.intervene(id, { kind: 'pause_resume', paused: true });
      raise('pause');
      await until(() => !background.isRunning());
      await lw.client.intervene(id, { kind: 'pause_resume', paused: false });
      assert.equal((await lw.ended(id)).status, 'completed');
    }

    async function cancel() {
      const running = sleeper();
      const id = await lw.run([shellCall(`echo saved > f; ${running.command}; true`)]);
      await until(running.isRunning);
      await lw.client.intervene(id, { kind: 'cancel' });
      assert.equal((await lw.ended(id)).status, 'cancelled');
      assert.deepEqual([running.isRunning(), await lw.saved(id)], [false, { f: 'saved\n' }]);
      assert.match((await lw.log(id, 'tool_result'))[0].text, /ended, because the job was cancelled/);
    }

    async function end() {
      const background = sleeper();
      const id = await lw.run(leaving(background));
      await lw.ended(id);
      assert.equal(background.isRunning(), false);
      assert.equal((await lw.log(id, 'progress')).at(-1).code, 'background_ended');
    }

    await Promise.all([park(), subAgent(), pause(), cancel(), end()]);
  });

  it("copies files to a follow-up, and shows them to the job's owner alone", async () => {
    const lw = await workshop(true);
    await lw.deploy();
    const id = await lw.run([write('d/a b?.txt', 'é\x1b'), write('bin', 'AP8=', { encoding: 'base64' })]);
    await lw.ended(id);
    const follow = async (job: string, ...turns) =>
      (await lw.ended((await lw.client.startJob({ agent: 'desk', prompt: JSON.stringify(turns), from: { job } })).id))
        .id;

    const second = await follow(await follow(id), [{ tool: 'workspace_delete', args: { path: 'bin' } }]);
    assert.deepEqual(await lw.saved(second), { 'd/a b?.txt': 'é\x1b' });

    // A fork that is stopped before its first reply has no entry of its own yet.
    afterTest(() => lw.client.updateUser('admin', { dailyBudget: null }));
    await lw.client.updateUser('admin', { dailyBudget: { maxTokens: 1 } });
    const fork = await lw.ended((await lw.client.startJob({ agent: 'desk', from: { job: id, turn: 1 } })).id);
    assert.deepEqual([fork.error.code, await lw.saved(fork.id)], ['daily_budget_spent', await lw.saved(id)]);

    const { admin, member } = await served(lw);
    const files = `/api/jobs/${id}/files`;
    const { body: page } = await admin.get(`${files}?limit=2`);
    const { body: rest } = await admin.get(`${files}?cursor=${page.next}`);
    assert.deepEqual(
      [[...page.items, ...rest.items].map(({ path }) => path), rest.next],
      [['bin', 'd', 'd/a b?.txt'], null],
    );
    const { body: binary } = await admin.get(`${files}/content?path=bin`);
    assert.deepEqual([binary.encoding, binary.content], ['base64', 'AP8=']);
    assert.deepEqual(refusal(await admin.get(`${files}/content?path=gone`)), [404, 'not_found']);
    for (const path of ['', 'd', '../x', '%00'])
      assert.deepEqual(refusal(await admin.get(`${files}/content?path=${path}`)), [400, 'invalid_request']);
    for (const path of [files, `${files}/content?path=bin`])
      assert.deepEqual(refusal(await member.get(path)), [404, 'unknown_job']);

    const cli = shell({ LONGWATCH_URL: admin.url, LONGWATCH_TOKEN: admin.token });
    const [listed, printed] = await Promise.all([cli.run('files', id), cli.run('files', id, 'd/a b?.txt')]);
    assert.match(listed.stdout, /^file +2 +bin\nfolder +d\n/m);
    assert.equal(printed.stdout, 'é\x1b');
  });

  it('keeps what was reported as written through SIGKILL, and leaves no process or folder behind', async () => {
    const lw = await workshop({ shell: { approval: false } }, { heartbeatTimeout: '2s' });
    const TMPDIR = tempFolder();
    const folders = () => readdirSync(TMPDIR).filter((name) => name.startsWith('longwatch-workspace-'));
    const doomed = spawnCli(['worker', '--json', '--config', 'test/workspace/crash.config.ts'], {
      env: { ...lw.env, INSTALLATION: lw.name, TMPDIR },
    });
    await doomed.ready();
    const [background, running] = [sleeper(), sleeper()];
    const id = await lw.run(
      [write('a', 'tool\n'), shellCall(`echo shell > b; ${background.command} &`)],
      [shellCall(`echo half > a; ${running.command}; true`)],
      [shellCall('cat a b')],
    );
    await until(() => running.isRunning() && background.isRunning());

    await doomed.kill('SIGKILL');
    await until(() => !running.isRunning() && !background.isRunning());
    assert.equal(folders().length, 1);
    await lw.deploy({ TMPDIR });
    const [approval] = await lw.parked(id);
    assert.deepEqual([approval.kind, folders()], ['unknown_outcome', []]);
    await lw.answer(approval, 'deny');

    assert.match((await lw.ended(id)).output, /was lost.*\ntool\nshell\n$/);
  });
});
