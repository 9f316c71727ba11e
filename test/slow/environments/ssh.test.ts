import assert from 'node:assert/strict';
import { existsSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { connect } from '../../../activities/workspace/ssh/connection.js';
import { sshEnvironmentWith } from '../../../activities/workspace/ssh/environment.js';
import { SshInstance } from '../../../activities/workspace/ssh/instance.js';
import { OutcomeUnknown } from '../../../core/kernel/base/errors.js';
import { sshEnvironment } from '../../../index.js';
import { readLog } from '../../../store/kernel/jobs/log.js';
import { shell } from '../../cli/helpers.js';
import { served } from '../../kernel/http/helpers.js';
import { afterTest, tempFolder } from '../../support/cleanup.js';
import { uniqueName } from '../../support/longwatch.js';
import { spawnCli } from '../../support/processes.js';
import { until } from '../../support/until.js';
import { bareJob, shellCall, sleeper } from '../../workspace/helpers.js';
import { makeKey, useSshd } from '../../workspace/sshd.js';
import { workshop, write } from '../../workspace/workshop.js';

const MIB = 1024 * 1024;
const QUIET = { log: { warn() {} } };
const NO_RETRY = { silenceMs: 30_000, retryMs: 0 };

/** Leaves its session, its parent, its variables and its files behind. */
const daemonize = ({ command }) => `(setsid env -i ${command} >/dev/null 2>&1 <&- &)`;

describe('the SSH environment (real sshd)', () => {
  const sshd = useSshd();

  /** One instance, with no Longwatch around it to hold any limit. */
  async function instanceOf(environment) {
    const { signal } = new AbortController();
    const instance = await environment.create('one', signal);
    afterTest(() => instance.cut());
    const run = (command: string, timeoutMs = 300_000) =>
      instance.run({ command, env: {}, timeoutMs, maxOutputBytes: 1000, signal });
    return { instance, run };
  }

  it('refuses a host whose key is wrong or unknown, and says when its own key is refused, with no retry', async () => {
    const { options, instances } = sshd.host();
    const keys = tempFolder();
    const [wrong, empty, stranger] = ['wrong', 'empty', 'stranger'].map((name) => join(keys, name));
    writeFileSync(wrong, `[127.0.0.1]:${options.port} ${makeKey(stranger)}`);
    writeFileSync(empty, '');
    const forEver = { silenceMs: 30_000, retryMs: 3_600_000 };

    for (const [change, message] of [
      [{ knownHostsFile: wrong }, /key of 127.0.0.1 is not the one in knownHostsFile/],
      [{ knownHostsFile: empty }, /key of 127.0.0.1 is not the one in knownHostsFile/],
      [{ identityFile: stranger }, /refused the identityFile/],
      [{ identityFile: join(keys, 'missing') }, /cannot read identityFile \(ENOENT\)/],
      [{ knownHostsFile: join(keys, 'missing') }, /cannot read knownHostsFile \(ENOENT\)/],
      [{ folder: join(empty, 'jobs') }, /supervisor failed.*Not a directory/],
    ] as const)
      await assert.rejects(instanceOf(sshEnvironmentWith({ ...options, ...change }, forEver)), message);
    assert.deepEqual([instances(), readFileSync(empty, 'utf8')], [[], '']);
  });

  it('keeps hold of a daemon, and of a command whose keeper is stopped or killed', async () => {
    const { instance, run } = await instanceOf(sshEnvironment(sshd.host().options));
    const [daemon, frozen, orphan] = [sleeper(), sleeper(), sleeper()];
    await run(daemonize(daemon));
    await until(daemon.isRunning);

    assert.equal((await run(`kill -STOP $PPID; ${frozen.command}`, 1000)).exceeded, 'time');
    assert.equal((await run(`${daemonize(orphan)}; kill -KILL $PPID; sleep 300`)).exitCode, undefined);
    assert.deepEqual([daemon.isRunning(), frozen.isRunning(), orphan.isRunning()], [true, false, false]);

    assert.equal(await instance.stopBackground(), true);
    assert.equal(daemon.isRunning(), false);
  });

  it('holds the limits on time and memory while the network is silent', async () => {
    const { options, network, instances } = await sshd.distantHost();
    const environment = sshEnvironmentWith(
      { ...options, maxMemoryBytes: 64 * MIB },
      { ...NO_RETRY, silenceMs: 600_000 },
    );
    const { run } = await instanceOf(environment);
    const [slow, greedy, modest] = [sleeper(), sleeper(), sleeper()];
    const hold = `{ head -c ${40 * MIB} /dev/zero; sleep 300; } | tail -c ${40 * MIB} &`;
    await run(`${modest.command} &`);
    await run(`${greedy.command} & (until [ -e go ]; do sleep 0.05; done; ${hold} ${hold}) &`);
    run(`${daemonize(slow)}; sleep 300`, 5000).catch(() => {});
    await until(() => slow.isRunning() && greedy.isRunning());

    network.stall();
    writeFileSync(join(instances()[0], 'files/go'), '');

    await until(() => !slow.isRunning() && !greedy.isRunning());
    assert.equal(modest.isRunning(), true);
  });

  it('ends everything when the worker stays silent, and reconnects for the next request', async () => {
    const { options, network } = await sshd.distantHost();
    const { run } = await instanceOf(sshEnvironmentWith(options, { silenceMs: 5000, retryMs: 30_000 }));
    const running = sleeper();
    const outcome = assert.rejects(run(`echo ran >> count; ${daemonize(running)}; sleep 300`), /silent for 5 s/);
    await until(running.isRunning);

    network.stall();

    await Promise.all([outcome, until(() => !running.isRunning())]);
    assert.equal((await run('cat count')).output, 'ran\n');
  });

  it("ends the processes of a connection that it has not seen drop, before another one's first command", async () => {
    const { options, network } = await sshd.distantHost();
    const { run } = await instanceOf(sshEnvironmentWith(options, { ...NO_RETRY, silenceMs: 600_000 }));
    const running = sleeper();
    await run(daemonize(running));
    await until(running.isRunning);
    network.stall();

    const other = sshEnvironment(options);
    await other.restore('one', new AbortController().signal, assert.fail);

    assert.equal(running.isRunning(), false);
    await other.suspend('one', new AbortController().signal);
  });

  it('destroys an instance from several workers at once, and changes no file outside it', async () => {
    const { options, instances } = sshd.host();
    const { run } = await instanceOf(sshEnvironment(options));
    const outside = join(tempFolder(), 'original');
    writeFileSync(outside, '', { mode: 0o400 });
    assert.equal((await run(`ln '${outside}' linked && seq 5000 | xargs touch`)).exitCode, 0);

    await Promise.all([1, 2, 3, 4].map(() => sshEnvironment(options).destroy('one', new AbortController().signal)));

    assert.deepEqual([instances(), statSync(outside).mode & 0o777], [[], 0o400]);
  });

  it('destroys an instance when nothing can be written, as on a full disk', async () => {
    const { options, instances } = sshd.host();
    const environment = sshEnvironment(options);
    const { signal } = new AbortController();
    await environment.create('one', signal);
    await environment.suspend('one', signal);
    const session = join(instances()[0], 'session');
    rmSync(session);
    symlinkSync('/dev/full', session);

    await environment.destroy('one', signal);

    assert.deepEqual(instances(), []);
  });

  it('gives a command a home and a temporary folder after another has removed them', async () => {
    const { run } = await instanceOf(sshEnvironment(sshd.host().options));
    await run('rmdir "$TMPDIR"');
    assert.equal((await run('mktemp && touch ~/file')).exitCode, 0);
  });

  it('does not trust a folder that was in use when the host restarted', async () => {
    const target = { ...sshd.host().options, ...NO_RETRY, maxMemoryBytes: 64 * MIB, instance: 'one' };
    const connection = await connect(target as Parameters<typeof connect>[0], 'create', new AbortController().signal);
    const instance = new SshInstance(target as Parameters<typeof connect>[0], connection);
    afterTest(() => instance.cut());
    assert.equal(connection.bootId, readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim());

    connection.bootId = 'an earlier boot';
    connection.cut('the host went down');

    await assert.rejects(instance.listFiles(10), /has restarted/);
  });

  describe('under a workspace (real Postgres)', () => {
    const codesIn = async ({ db, id }) => (await readLog(db, id, 0, 100)).items.flatMap(({ code }) => code ?? []);

    it('tells the model of each limit, and saves only what is within them', async () => {
      const environment = sshEnvironment({ ...sshd.host().options, maxMemoryBytes: 64 * MIB });
      const job = await bareJob({ maxFileBytes: 100, shell: { environment, maxOutputBytes: 100, timeout: '8s' } });
      const { sh } = await job.worker();
      const hold = `{ head -c ${40 * MIB} /dev/zero; sleep 300; } | tail -c ${40 * MIB} &`;

      const [flood, greedy] = await Promise.all([sh('echo kept > f; yes'), sh(`${hold} ${hold} wait`)]);
      const odd = await sh(`truncate -s 10G f; mkfifo pipe; touch $'\\xff' new`);

      assert.match(flood, /^\[The command was ended, because it ran for its limit of 8 s.*\n[y\n]{50}\n\[\d+ bytes/);
      assert.match(greedy, /passed their memory limit of 67108864 bytes/);
      for (const reason of [/"f" \(it has 10737418240 bytes/, /"pipe" \(it is not a file/, /not UTF-8/])
        assert.match(odd, reason);
      assert.deepEqual(await job.saved(), { f: 'kept\n', new: '' });
    });

    it('waits for a host that is away, and says that the command was not run if it stays away', async () => {
      const { options, network } = await sshd.distantHost();
      const patient = await (await bareJob({ shell: { environment: sshEnvironment(options) } })).worker();
      const job = await bareJob({ shell: { environment: sshEnvironmentWith(options, NO_RETRY) } });
      const hasty = await job.worker(QUIET);
      await hasty.sh('echo kept > ~/cache');
      await hasty.suspend();
      network.cut();

      await assert.rejects(hasty.restore(), /could not be reached over SSH/);
      await assert.rejects(hasty.sh('echo ran >> ~/cache'), /could not be reached.*the command was not run/);
      const before = network.refused();
      const waiting = patient.sh('echo ran >> count; cat count');
      await until(() => network.refused() >= before + 2);
      network.restore();

      assert.equal(await waiting, '[Exit code 0]\nran\n');
      assert.equal(await hasty.sh('cat ~/cache'), '[Exit code 0]\nkept\n');
      assert.deepEqual(await codesIn(job), []);
    });

    it('reports an unknown outcome when the connection drops in a command, and goes on from the saved files', async () => {
      const { options, network, instances } = await sshd.distantHost();
      const job = await bareJob({ shell: { environment: sshEnvironmentWith(options, NO_RETRY) } });
      const { sh, suspend } = await job.worker(QUIET);
      const [running, runs] = [sleeper(), join(tempFolder(), 'runs')];
      await sh('echo saved > f');
      const outcome = assert.rejects(sh(`echo ran >> ${runs}; echo half > f; ${running.command}`), OutcomeUnknown);
      await until(running.isRunning);
      const [lost] = instances();

      network.cut();
      await Promise.all([outcome, until(() => !running.isRunning())]);
      await suspend();
      assert.deepEqual(await codesIn(job), ['workspace_lost', 'environment_unreachable']);
      network.restore();

      assert.match(await sh('cat f'), /was lost.*\nsaved\n$/);
      await suspend();
      assert.deepEqual([readFileSync(runs, 'utf8'), existsSync(lost)], ['ran\n', false]);
    });

    it("gives a command a file tool's write over a file that was too large to save when it was suspended", async () => {
      const job = await bareJob({ maxFileBytes: 100, shell: { environment: sshEnvironment(sshd.host().options) } });
      const { sh, use, suspend } = await job.worker(QUIET);
      await sh('seq 100 > f');
      await suspend();

      await use('write', { path: 'f', content: 'written\n' });

      assert.match(await sh('cat f'), /\nwritten\n$/);
    });

    it('loses no saved file when the remote folder is changed or removed', async () => {
      const { options, instances } = sshd.host();
      const job = await bareJob({ shell: { environment: sshEnvironment(options) } });
      const { sh, suspend } = await job.worker(QUIET);
      const look = async () => (await sh('ls; cat f')).split('\n').slice(-3).join();
      await sh('echo saved > f');

      await suspend();
      for (const name of ['f', 'stray']) writeFileSync(join(instances()[0], 'files', name), 'other');
      assert.equal(await look(), 'f,saved,');

      await suspend();
      rmSync(instances()[0], { recursive: true });
      assert.equal(await look(), 'f,saved,');

      rmSync(instances()[0], { recursive: true });
      assert.equal(await look(), 'f,saved,');
      assert.deepEqual(await job.saved(), { f: 'saved\n' });
    });
  });

  describe('in jobs (real Temporal and Postgres, scripted model)', () => {
    it('keeps its folder through a park and a change of worker, gives a fork its own, and removes both', async () => {
      const { options, instances } = sshd.host();
      const lw = await workshop({ shell: { approval: false, environment: sshEnvironment(options) } });
      const first = await lw.deploy();
      const background = sleeper();
      const id = await lw.run(
        [write('plan', 'plan\n')],
        [shellCall(`cp plan copy; echo installed > ~/tool; ${daemonize(background)}`)],
        [{ tool: 'gated' }],
        [write('plan', 'new plan\n')],
        [shellCall('cat plan copy ~/tool')],
      );
      const [approval] = await lw.parked(id);
      assert.deepEqual([background.isRunning(), instances().length], [false, 1]);

      const prompt = JSON.stringify([[shellCall('echo fork >> copy; cat copy; ls ~')]]);
      const fork = await lw.client.startJob({ agent: 'desk', prompt, from: { job: id, turn: 2 } });
      assert.equal((await lw.ended(fork.id)).output, '[Exit code 0]\nplan\nfork\n');
      await until(() => instances().length === 1);

      await first.stop();
      await lw.deploy();
      await lw.answer(approval, 'approve');
      assert.match((await lw.ended(id)).output, /\nnew plan\nplan\ninstalled\n$/);
      await until(() => instances().length === 0);
      await until(
        async () => (await lw.db`select from longwatch.environment_instances where job_id = ${id}`).length === 0,
      );

      const { admin } = await served(lw);
      const cli = shell({ LONGWATCH_URL: admin.url, LONGWATCH_TOKEN: admin.token });
      assert.equal((await cli.run('files', id, 'copy')).stdout, 'plan\n');
    });

    it('removes the folder of a parked job that is cancelled, or deleted with its user', async () => {
      const { options, instances } = sshd.host();
      const lw = await workshop({ shell: { approval: false, environment: sshEnvironment(options) } });
      await lw.deploy();
      const user = uniqueName();
      await lw.client.createUser({ id: user });
      const prompt = JSON.stringify([[shellCall('mkdir locked; touch locked/f; chmod 0 locked')], [{ tool: 'gated' }]]);
      const clients = [lw.client, lw.client.as(user)];
      const jobs = await Promise.all(clients.map((client) => client.startJob({ agent: 'desk', prompt })));
      await until(async () => {
        const seen = await Promise.all(clients.map((client, index) => client.getJob(jobs[index].id)));
        return seen.every(({ status }) => status === 'waiting');
      });
      assert.equal(instances().length, 2);

      await lw.client.intervene(jobs[0].id, { kind: 'cancel' });
      await until(() => instances().length === 1);
      await lw.client.deleteUser(user);
      await until(() => instances().length === 0);
    });

    it('fails a job whose host is away after a park, and a retry goes on with the saved files', async () => {
      const { options, network } = await sshd.distantHost();
      const lw = await workshop({ shell: { approval: false, environment: sshEnvironmentWith(options, NO_RETRY) } });
      await lw.deploy();
      const id = await lw.run([shellCall('echo saved > f')], [{ tool: 'gated' }], [shellCall('cat f')]);
      const [approval] = await lw.parked(id);

      network.cut();
      await lw.answer(approval, 'approve');
      const { error } = await lw.ended(id);
      assert.deepEqual([error.code, /could not be reached over SSH/.test(error.message)], ['environment_failed', true]);

      network.restore();
      await lw.client.retryJob(id);
      assert.equal((await lw.ended(id)).output, '[Exit code 0]\nsaved\n');
    });

    it('leaves no process when the worker is killed, and asks before the command runs again', async () => {
      const { options, instances } = sshd.host();
      const environment = sshEnvironment(options);
      const lw = await workshop({ shell: { approval: false, environment } }, { heartbeatTimeout: '2s' });
      const doomed = spawnCli(['worker', '--json', '--config', 'test/workspace/crash.config.ts'], {
        env: { ...lw.env, INSTALLATION: lw.name, SSH_OPTIONS: JSON.stringify(options) },
      });
      await doomed.ready();
      const [background, running] = [sleeper(), sleeper()];
      const id = await lw.run(
        [shellCall(`echo saved > f; ${daemonize(background)}`)],
        [shellCall(`echo half > f; ${running.command}`)],
        [shellCall('cat f')],
      );
      await until(() => running.isRunning() && background.isRunning());

      await doomed.kill('SIGKILL');
      await until(() => !running.isRunning() && !background.isRunning());
      await lw.deploy();
      const [approval] = await lw.parked(id);
      assert.deepEqual([approval.kind, instances()], ['unknown_outcome', []]);
      await lw.answer(approval, 'deny');

      assert.match((await lw.ended(id)).output, /was lost.*\nsaved\n$/);
    });
  });
});
