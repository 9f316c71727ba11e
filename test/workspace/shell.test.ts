import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { once } from 'node:events';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { OutcomeUnknown } from '../../core/kernel/base/errors.js';
import { Changes } from '../../store/kernel/base/changes.js';
import { openDatabase } from '../../store/kernel/base/database.js';
import { readLog } from '../../store/kernel/jobs/log.js';
import { afterTest, tempFolder } from '../support/cleanup.js';
import { tcpProxy } from '../support/proxy.js';
import { sharedServers } from '../support/servers.js';
import { skipWithout } from '../support/skip.js';
import { until } from '../support/until.js';
import { bareJob, describeConfined, sleeper, UNCONFINED } from './helpers.js';

const codesIn = async ({ db, id }) => (await readLog(db, id, 0, 100)).items.flatMap(({ code }) => code ?? []);
/** The job's one local folder, once there is one. */
const folderOf = async (job) => join(job.temp, await until(() => readdirSync(job.temp)[0]), 'files');
const waitFor = (file: string) => `until [ -e ${file} ]; do sleep 0.02; done`;

function anyShell(variables) {
  it('ends a background process that has left its group', async function () {
    if (process.platform !== 'linux') skipWithout(this, 'linux');
    const { sh, suspend } = await (await bareJob({ shell: true })).worker({}, variables);
    const daemon = sleeper();
    await sh(`(setsid ${daemon.command} >/dev/null 2>&1 &)`);
    await sh('true');
    await until(daemon.isRunning);

    await suspend();

    assert.equal(daemon.isRunning(), false);
  });

  it('dies with its worker', async () => {
    const running = sleeper();
    const script = `
      import { Command } from './dist/activities/workspace/local/command.js';
      import { findConfinement, launchIn } from './dist/activities/workspace/local/sandbox.js';
      import { makeTempDir } from './dist/activities/workspace/local/temp-dir.js';
      const [{ env }, shell] = [process, { network: false, env: {} }];
      new Command(launchIn(await makeTempDir(env), await findConfinement(env, shell), shell), env.COMMAND, 100);`;
    const env = { ...process.env, ...variables, TMPDIR: tempFolder(), COMMAND: `${running.command} &` };
    const worker = spawn(process.execPath, ['--input-type=module', '-e', script], { env, stdio: 'inherit' });
    afterTest(() => worker.kill('SIGKILL'));
    await until(running.isRunning);

    worker.kill('SIGKILL');

    await until(() => !running.isRunning());
  });

  it('gives the exit code and the output, and none of our variables', async () => {
    const job = await bareJob({ shell: { env: { GIVEN: 'yes' }, maxOutputBytes: 2000 } });
    const { sh } = await job.worker({}, { ...variables, API_KEY: 'hunter2' });

    assert.equal(await sh('echo out; echo err >&2; cat; exit 3'), '[Exit code 3]\nout\nerr\n');
    const names = (await sh('env')).match(/^\w+(?==)/gm).filter((name) => !/^(_|PWD|OLDPWD|SHLVL)$/.test(name));
    assert.deepEqual(names.sort(), ['GIVEN', 'HOME', 'LANG', 'PATH', 'TMPDIR']);
    assert.match(await sh('seq 100000'), /^\[Exit code 0\]\n1\n2\n[^]{900,1100}\[586895 bytes[^]{900,1100}\n100000\n$/);
  });

  it('gives another worker the same tree, and rewrites only what changed', async () => {
    const job = await bareJob({ shell: true });
    const [first, second] = [await job.worker({}, variables), await job.worker({}, variables)];
    const background = sleeper();
    const look = `find . | sort; od -c bin; readlink link; ./run`;
    const version = async () =>
      (await job.db`select xmin::text from longwatch.workspace_files where job_id = ${job.id} and path = 'bin'`)[0]
        .xmin;
    await first.use('write', { path: 'run', content: '#!/bin/sh\necho ran' });
    await first.sh(
      `chmod +x run; mkdir -p empty/too; printf '\\0\\377' > bin; ln -s ../x link; ${background.command} &`,
    );
    const [before, written] = [await first.sh(look), await version()];
    await until(background.isRunning);

    const after = await second.sh(`touch bin; ${look}`);

    assert.match(before, /empty\/too[^]*\\0 377[^]*\.\.\/x\nran\n$/);
    assert.equal(after.replace(/\[Background processes were ended.*\n/, '!'), before.replace('\n', '\n!'));
    assert.deepEqual([background.isRunning(), await version()], [false, written]);
  });

  it('ends a command and its children at the timeout, and saves what it wrote', async () => {
    const job = await bareJob({ shell: { timeout: '500ms' } });
    const { sh } = await job.worker({}, variables);
    const child = sleeper();

    const result = await sh(`trap '' TERM INT; echo x > f; echo started; ${child.command} & wait`);

    assert.match(result, /ended, because it ran for its limit of 0.5 s.*\nstarted\n$/);
    assert.deepEqual([child.isRunning(), await job.saved()], [false, { f: 'x\n' }]);
  });

  it("ends background processes and saves their work at another worker's suspend, but spares a running command", async () => {
    const job = await bareJob({ shell: true });
    const [holder, other] = [await job.worker({}, variables), await job.worker({}, variables)];
    const background = sleeper();
    await holder.sh(`(${waitFor('$HOME/go')}; echo late > f; exec ${background.command}) >/dev/null 2>&1 &`);
    const sibling = holder.sh(`touch $HOME/go; ${waitFor('$HOME/end')}; echo whole > g`);
    await until(background.isRunning);

    await other.suspend();
    assert.deepEqual([background.isRunning(), await job.saved()], [false, { f: 'late\n' }]);

    writeFileSync(join(await folderOf(job), '../tmp/end'), '');
    assert.match(await sibling, /^\[Exit code 0\]/);
    assert.deepEqual(await job.saved(), { f: 'late\n', g: 'whole\n' });
    await until(() => readdirSync(job.temp).length === 0);
  });
}

describe('the unconfined shell (real Postgres)', () => {
  anyShell(UNCONFINED);

  it("says so in the worker's log and the job's, or refuses if the config requires confinement", async () => {
    const job = await bareJob({ shell: true });
    const warnings = [];
    const broken = tempFolder();
    writeFileSync(join(broken, 'bwrap'), '#!/bin/sh\necho no namespaces >&2; exit 1', { mode: 0o755 });
    const { sh } = await job.worker({ log: { warn: (line) => warnings.push(line) } }, { PATH: broken });
    await sh('true');

    assert.match(warnings.join(), /^shell_unconfined: .*NOT confined, because .*(no namespaces|needs Linux)/);
    assert.deepEqual(await codesIn(job), ['shell_unconfined']);
    await assert.rejects((await bareJob({ shell: { requireConfinement: true } })).worker({}, UNCONFINED), {
      code: 'config_invalid',
      message: /agents\.desk\.workspace\.shell\.requireConfinement: bubblewrap/,
    });
  });

  it('leaves links that no file tool follows', async () => {
    const job = await bareJob({ shell: true });
    const { sh, use } = await job.worker({}, UNCONFINED);
    const outside = tempFolder();
    writeFileSync(join(outside, 'secret'), 'secret');
    await sh(`ln -s ${outside} out; ln -s ${outside}/secret file`);

    for (const path of ['file', 'out/secret']) {
      await assert.rejects(use('read', { path }), /follow no links/);
      await assert.rejects(use('write', { path, content: 'x' }), /follow no links/);
    }
    await use('delete', { path: 'out', recursive: true });
    await use('write', { path: 'out/secret', content: 'ours' });

    assert.equal(await sh('cat out/secret'), '[Exit code 0]\nours');
    assert.equal(readFileSync(join(outside, 'secret'), 'utf8'), 'secret');
  });

  it('says what it cannot save, and loses nothing that was saved', async () => {
    const job = await bareJob({ shell: true, maxFileBytes: 100, maxTotalBytes: 150, maxFiles: 20 });
    const { sh, suspend } = await job.worker({}, UNCONFINED);
    await sh('echo kept > grown; echo kept > moved');
    const deep = `n=$(printf 'd%.0s' $(seq 200)); for i in $(seq 30); do mkdir $n; cd $n; done 2>/dev/null`;

    const odd = await sh(`seq 100 > grown; mkfifo pipe; touch $'\\xff' new; ${deep}`);
    const full = await sh('mv moved elsewhere; seq 30 > a; seq 30 > b');
    const many = await sh('rm a b; touch $(seq 30)');
    await suspend();

    for (const reason of [/"grown" \(it has 292 bytes/, /"pipe" \(it is not a file/, /too long/])
      assert.match(odd, reason);
    if (process.platform === 'linux') assert.match(odd, /not UTF-8/);
    assert.match(full, /No change since the last save was saved.*limit of 150 bytes/);
    assert.match(many, /limit of 20 files/);
    assert.deepEqual(await job.saved(), { grown: 'kept\n', moved: 'kept\n', new: '' });
    assert.ok((await codesIn(job)).includes('workspace_unsaved'));
    await until(() => readdirSync(job.temp).length === 0);
  });

  it('loses no update to a file that commands and an edit change side by side', async () => {
    const job = await bareJob({ shell: true });
    const [first, second] = [await job.worker({}, UNCONFINED), await job.worker({}, UNCONFINED)];
    await first.sh('echo old > f');
    const folder = await folderOf(job);
    const slow = first.sh(`text=$(cat f); touch $HOME/read; sleep 0.3; echo "$text first" > f`);
    await until(() => existsSync(join(folder, '../tmp/read')));

    await Promise.all([
      slow,
      second.use('edit', { path: 'f', oldText: 'old', newText: 'new' }),
      second.sh('echo second >> f'),
    ]);

    assert.deepEqual(await job.saved(), { f: 'new first\nsecond\n' });
  });

  it("shows file tools a background process's work, and saves it when the worker stops", async () => {
    const job = await bareJob({ shell: true });
    const [holder, other] = [await job.worker({}, UNCONFINED), await job.worker({}, UNCONFINED)];
    const [early, late] = [sleeper(), sleeper()];
    const step = (name, { command }) => `${waitFor(`$HOME/${name}`)}; echo ${name} > log; ${command} &`;
    await holder.sh(`(${step('one', early)} ${step('two', late)}) &`);
    const home = join(await folderOf(job), '../tmp');

    writeFileSync(join(home, 'one'), '');
    await until(early.isRunning);
    assert.equal(await other.use('read', { path: 'log' }), 'one\n');

    writeFileSync(join(home, 'two'), '');
    await until(late.isRunning);
    await holder.close();
    assert.deepEqual([late.isRunning(), await job.saved(), readdirSync(job.temp)], [false, { log: 'two\n' }, []]);
  });

  it('lets a worker that was cut off past its lease overwrite nothing', async () => {
    const job = await bareJob({ shell: true }, '1s');
    const url = new URL((await sharedServers()).env.DATABASE_URL);
    const proxy = await tcpProxy(url.host);
    url.host = proxy.address;
    const db = openDatabase(url.href);
    afterTest(() => db.end({ timeout: 0 }));
    const [stale, fresh] = [
      await job.worker({ db, changes: new Changes(db, db) }, UNCONFINED),
      await job.worker({}, UNCONFINED),
    ];
    const outcome = stale.sh(`echo stale > f; echo stale > g; ${waitFor('$HOME/end')}`).catch((error) => error);
    const folder = await folderOf(job);
    await until(() => existsSync(join(folder, 'g')));

    proxy.cut();
    writeFileSync(join(folder, '../tmp/end'), '');
    assert.match(await fresh.sh('echo fresh > f'), /was lost/);
    proxy.restore();

    assert.ok((await outcome) instanceof OutcomeUnknown);
    assert.deepEqual(await job.saved(), { f: 'fresh\n' });
    assert.match(await stale.sh('cat f'), /\nfresh\n$/);
  });
});

describeConfined('the confined shell (real Postgres and bubblewrap)', () => {
  anyShell({});

  it("sees no folder, process or port of the worker's, and has a network only if it is given one", async () => {
    const outside = tempFolder();
    const server = createServer((socket) => socket.end('reached\n'));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    afterTest(() => server.close());
    const connect = `cat < /dev/tcp/127.0.0.1/${server.address().port}`;
    const job = await bareJob({ shell: { requireConfinement: true } });
    const { sh } = await job.worker();

    const hidden = [
      outside,
      process.cwd(),
      homedir(),
      `/proc/${process.pid}/task/${process.pid}/../../cwd/package.json`,
    ];
    assert.equal(
      await sh(`for f in ${hidden.join(' ')}; do [ -e $f ] && echo $f; done; pwd`),
      '[Exit code 0]\n/workspace\n',
    );
    assert.equal(await sh('[ -w /usr/bin ] || [ -w /etc ] || [ -w / ]'), '[Exit code 1]\n');
    assert.doesNotMatch(await sh('cat /proc/[0-9]*/environ'), /DATABASE_URL|npm_|MOCHA/);
    assert.doesNotMatch(await sh(connect), /reached/);
    assert.match(await (await (await bareJob({ shell: { network: true } })).worker()).sh(connect), /reached/);

    const home = readdirSync('/usr/share', { withFileTypes: true }).find(
      (entry) => entry.isDirectory() && readdirSync(`/usr/share/${entry.name}`)[0],
    ).name;
    const housed = await job.worker({}, { HOME: `/usr/share/${home}` });
    assert.equal(await housed.sh(`ls -A /usr/share/${home}`), '[Exit code 0]\n');
    assert.deepEqual(await codesIn(job), []);
  });
});
