import assert from 'node:assert/strict';
import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { localEnvironment } from '../../activities/workspace/local/environment.js';
import { WorkingCopy } from '../../activities/workspace/working-copy.js';
import { runCommand } from '../../activities/workspace/time-limits.js';
import { prepareConfig } from '../../core/features.js';
import { prepareWorkspace } from '../../core/workspace/config.js';
import { sshEnvironment } from '../../index.js';
import { listOpenCalls, settleCall } from '../../store/kernel/calls/calls.js';
import { lockJob } from '../../store/kernel/jobs/jobs.js';
import { scriptedModel } from '../../testing/index.js';
import { tempFolder } from '../support/cleanup.js';
import { until } from '../support/until.js';
import { bareJob, shellCall, sleeper, UNCONFINED } from './helpers.js';
import { workshop } from './workshop.js';

/** A user's own environment, built on the local one. `before` hears of each step, and may make it fail. */
function watched(before: (step: string) => unknown, declared = {}) {
  const TMPDIR = tempFolder();
  const inner = localEnvironment({ env: { TMPDIR }, confinement: { problem: 'none is needed' }, network: true });
  const watch = (target, steps: string[]) =>
    new Proxy(target, {
      get(_, name: string) {
        if (typeof target[name] !== 'function') return target[name];
        return async (...args) => {
          if (steps.includes(name)) await before(name);
          const result = await target[name](...args);
          return name === 'create' || name === 'restore' ? watch(result, ['run', 'stopBackground']) : result;
        };
      },
    });
  const environment = watch({ ...inner, name: 'mine', ...declared }, ['create', 'suspend', 'restore', 'destroy']);
  return { environment, folders: () => readdirSync(TMPDIR) };
}

describe("an environment's config", () => {
  const NEITHER = { name: 'mine', suspendable: false, durable: false, async create() {}, async destroy() {} };
  const prepare = (shell, agent = {}) => {
    const other = { model: scriptedModel([]), instructions: '' };
    return prepareConfig({ agents: { other, desk: { ...other, workspace: { shell }, ...agent } } }, {});
  };

  it('refuses one that is neither suspendable nor durable, for each way in which an agent can park', () => {
    for (const [agent, reason] of [
      [{}, "a person.*unattended: 'deny'"],
      [{ unattended: 'deny', onBudgetSpent: 'ask' }, 'a larger budget'],
      [{ capabilities: ['update_budget'] }, 'a larger budget'],
      [{ unattended: 'deny', tools: { helper: { agent: 'other' } } }, 'a sub-agent.*helper'],
    ] as const)
      assert.throws(() => prepare({ approval: false, environment: NEITHER }, agent), {
        code: 'config_invalid',
        message: new RegExp(`^agents.desk.workspace.shell.environment: is neither suspendable nor durable.*${reason}`),
      });
  });

  it('takes it for an agent that cannot park, and takes either declaration for one that can', () => {
    const steps = { async suspend() {}, async restore() {} };
    for (const [declared, agent] of [
      [{}, { unattended: 'deny' }],
      [{}, { capabilities: [] }],
      [{ suspendable: true, ...steps }, {}],
      [{ durable: true, async restore() {} }, {}],
    ])
      assert.ok(prepare({ environment: { ...NEITHER, ...declared } }, agent).agents.get('desk').environment);
  });

  it('refuses a declaration without its methods, and options that would have no effect', () => {
    const environment = { ...NEITHER, durable: true, async restore() {} };
    for (const [shell, message] of [
      [{ environment: 'ssh' }, /shell\.environment: must be an environment/],
      [{ environment: { ...NEITHER, durable: true } }, /environment\.restore: is required/],
      [{ environment: { ...environment, suspendable: true } }, /environment\.suspend: is required/],
      [{ environment: { ...environment, name: 'local' } }, /environment\.name: must not be 'local'/],
      [{ environment, network: false }, /shell\.network: Longwatch cannot cut off/],
      [{ environment, requireConfinement: true }, /shell\.requireConfinement: Longwatch cannot confine/],
    ])
      assert.throws(() => prepare(shell), { code: 'config_invalid', message });
  });

  it('refuses SSH options that ssh would read as something else', () => {
    const options = { host: '127.0.0.1', user: 'agent', identityFile: 'key', knownHostsFile: 'hosts' };
    assert.equal(sshEnvironment(options).name, 'ssh://agent@127.0.0.1:22/longwatch-workspaces');
    for (const wrong of [
      { host: '-v' },
      { user: 'two words' },
      { identityFile: '${HOME}/key' },
      { knownHostsFile: undefined },
      { folder: '~/jobs' },
      { maxMemoryBytes: 1000 },
    ])
      assert.throws(() => sshEnvironment({ ...options, ...wrong }), {
        code: 'config_invalid',
        message: new RegExp(`^sshEnvironment.${Object.keys(wrong)[0]}: `),
      });
  });
});

describe('what an environment returns', () => {
  it('is saved only if its path stays in the workspace, and only up to its listed size', async () => {
    const entry = (path: string, kind = 'file') => ({ path, kind, size: 2, executable: false });
    const strays = ['../up', '/etc/x', 'a//b', './dot', '.', 'nul\0', 'link/through', 'no/parent'].map((path) =>
      entry(path),
    );
    const files = {
      listFiles: async () => [
        entry('a/b'),
        ...strays,
        entry('..', 'folder'),
        entry('a', 'folder'),
        entry('link', 'link'),
      ],
      readFile: async () => Buffer.from('too long'),
    };

    const { found } = await new WorkingCopy(files, prepareWorkspace(true)).scan();

    assert.deepEqual([...found.values()].map(({ path, size }) => `${path} ${size}`).sort(), ['a 0', 'a/b 2', 'link 2']);
  });

  it('is cut to the limit on output', async () => {
    const { shell } = prepareWorkspace({ shell: { maxOutputBytes: 4 } });
    const instance = { run: async () => ({ exitCode: 0, output: `ab${'-'.repeat(1000)}yz` }) };
    const { output } = await runCommand(instance, 'true', shell, new AbortController().signal);
    assert.match(output, /^ab\n\[.*\]\nyz$/);
  });
});

describe('the local environment (real Postgres)', () => {
  it('leaves no instance for workers to watch, and changes no file outside its folder when it is removed', async () => {
    const job = await bareJob({ shell: true });
    const { sh, suspend } = await job.worker({ log: { warn() {} } }, UNCONFINED);
    const outside = join(tempFolder(), 'original');
    writeFileSync(outside, '', { mode: 0o400 });
    assert.match(await sh(`/bin/ln '${outside}' linked`), /Exit code 0/);

    await suspend();

    const rows = await job.db`select from longwatch.environment_instances where job_id = ${job.id}`;
    assert.deepEqual([rows.length, readdirSync(job.temp), statSync(outside).mode & 0o777], [0, [], 0o400]);
  });
});

describe("a user's own environment (real Postgres)", () => {
  it('is destroyed in place of a suspend if it is neither suspendable nor durable, or if the suspend fails', async () => {
    const failing = (step: string) => step === 'suspend' && Promise.reject(new Error('no snapshot'));
    for (const [declared, expected] of [
      [{ suspendable: false }, ['destroy']],
      [{}, ['suspend', 'destroy']],
    ]) {
      const steps = [];
      const { environment, folders } = watched((step) => (steps.push(step), failing(step)), declared);
      const job = await bareJob({ shell: { environment } }, '10s', { unattended: 'deny' });
      const { sh, suspend } = await job.worker({ log: { warn() {} } });
      await sh('echo kept > f');

      await suspend();

      assert.deepEqual([steps, folders()], [['create', 'run', 'stopBackground', ...expected], []]);
      assert.match(await sh('cat f'), /\nkept\n$/);
      assert.deepEqual(steps.slice(-2), ['create', 'run']);
    }
  });
});

describe("jobs in a user's own environment (real Temporal and Postgres, scripted model)", () => {
  it('destroys the instance of a job that has just ended before its worker stops', async () => {
    const steps = [];
    const lw = await workshop({
      shell: { approval: false, environment: watched((step) => steps.push(step)).environment },
    });
    const worker = await lw.deploy();
    await lw.ended(await lw.run([shellCall('true')]));

    await worker.stop();

    assert.deepEqual(steps.slice(-2), ['suspend', 'destroy']);
  });

  it('stops background work, suspends, and only then commits the approval; and restores if none is committed', async () => {
    const steps = [];
    const background = sleeper();
    let id: string;
    let duringSuspend = async () => {};
    const { environment } = watched(async (step) => {
      const { length } = await lw.log(await until(() => id), 'approval');
      steps.push(
        `${step}, ${length} approvals${step === 'suspend' && background.isRunning() ? ', still running' : ''}`,
      );
      if (step === 'suspend') await duringSuspend();
    });
    const lw = await workshop({ shell: { approval: false, environment } });
    await lw.deploy();
    id = await lw.run(
      [shellCall(`echo kept > f; ${background.command} &`)],
      [{ tool: 'gated' }],
      [{ tool: 'brief' }],
      [shellCall('cat f')],
    );

    const [approval] = await lw.parked(id);
    assert.deepEqual(
      steps.splice(0),
      ['create', 'run', 'stopBackground', 'suspend'].map((step) => `${step}, 0 approvals`),
    );

    // The next call gets its result while the environment is being suspended, so its approval is never committed.
    duringSuspend = async () => {
      duringSuspend = async () => {};
      const result = { status: 'skipped', text: 'Not run.' };
      await lw.db.begin(async (sql) => {
        const job = await lockJob(sql, id);
        await settleCall(sql, job, (await listOpenCalls(sql, job))[0], result);
      });
    };
    await lw.answer(approval, 'approve');
    assert.match((await lw.ended(id)).output, /\nkept\n$/);
    await until(() => steps.at(-1).startsWith('destroy'));

    const [park, end] = [['stopBackground', 'suspend'], 'destroy'];
    const { length } = await lw.log(id, 'approval');
    assert.deepEqual(
      steps,
      ['restore', ...park, 'restore', 'run', ...park, end].map((step) => `${step}, ${length} approvals`),
    );
    assert.deepEqual((await lw.client.getJob(id)).untrusted, ['workspace_shell']);
  });
});
