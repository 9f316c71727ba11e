import assert from 'node:assert/strict';
import { readdirSync, readFileSync, realpathSync, rmSync, utimesSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { installFromConda } from '../../workers/local/conda.js';
import { Supervisor } from '../../workers/local/supervisor.js';
import { findTemporal } from '../../workers/local/temporal/binary.js';
import { fakeProgram, useSandbox } from './helpers.js';

/** Stands in for a conda client: installs a `temporal` that holds the arguments that it was installed with. */
const INSTALL = `
  args="$*"
  while [ "$1" != --prefix ]; do shift; done
  mkdir -p "$2/bin" && echo "$args" > "$2/bin/temporal" && chmod +x "$2/bin/temporal"`;

describe('finding the Temporal CLI', () => {
  const sandbox = useSandbox();
  const machine = () => ({
    PATH: fakeProgram(sandbox.folder(), 'micromamba', INSTALL),
    XDG_CACHE_HOME: sandbox.folder(),
  });

  it('prefers the one on PATH', async () => {
    const env = machine();
    fakeProgram(env.PATH, 'temporal', '');
    assert.equal(await findTemporal({ env }), join(env.PATH, 'temporal'));
  });

  it('installs from conda-forge alone, says so, and does it once', async () => {
    const lines: string[] = [];
    const options = { env: machine(), progress: (line: string) => void lines.push(line) };
    const path = await findTemporal(options);
    assert.match(readFileSync(path, 'utf8'), /--override-channels --channel conda-forge temporalio-cli\n$/);
    assert.equal(await findTemporal(options), path);
    assert.equal(lines.length, 1);
  });

  it('keeps one of several racing installs', async () => {
    const env = machine();
    const paths = await Promise.all([1, 2, 3].map(async () => realpathSync(await findTemporal({ env }))));
    assert.equal(new Set(paths).size, 1);
    assert.equal(readdirSync(join(env.XDG_CACHE_HOME, 'longwatch')).length, 2);
  });

  it('does not take an install that was killed for a whole one', async () => {
    const cache = sandbox.folder();
    const client = join(fakeProgram(sandbox.folder(), 'conda', `${INSTALL}\nkill -9 $$`), 'conda');
    const context = { env: {}, progress() {}, supervisor: new Supervisor() };
    const entry = { cache, name: 'temporal', program: 'env/bin/temporal' };
    await assert.rejects(
      installFromConda(context, { client, spec: 'temporalio-cli', entry }),
      /conda was ended by SIGKILL/,
    );
    assert.deepEqual(readdirSync(cache), []);
  });

  it('installs again when the cache was emptied in part, and clears away old leftovers', async () => {
    const env = machine();
    rmSync(await findTemporal({ env }));
    const cache = join(env.XDG_CACHE_HOME, 'longwatch');
    mkdirSync(join(cache, 'temporal.killed'));
    utimesSync(join(cache, 'temporal.killed'), 0, 0);
    assert.match(readFileSync(await findTemporal({ env }), 'utf8'), /temporalio-cli/);
    assert.ok(!readdirSync(cache).includes('temporal.killed'));
  });
});
