// Follows the tutorial as a reader does. Its files, its commands and the output that it shows are all taken from the page.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { shell } from '../../cli/helpers.js';
import { afterTest } from '../../support/cleanup.js';
import { cleanEnv } from '../../support/servers.js';
import { until } from '../../support/until.js';
import { blocksOf, projectWith, TUTORIAL, tutorialFiles } from '../../surface/pages.js';

/** The words after `prefix`, in the page's first command that begins with it. */
function wordsAfter(prefix: string): string[] {
  const lines = blocksOf(TUTORIAL, 'sh').flatMap(({ content }) => content.split('\n'));
  const line = lines.find((each) => `${each} `.startsWith(`${prefix} `));
  assert.ok(line, `the tutorial has no command ${prefix}`);
  return [...line.slice(prefix.length).matchAll(/"(.*?)"|\S+/g)].map(([word, quoted]) => quoted ?? word);
}

/** Asserts that real output has each line of a sample, whatever its ids and indentation. */
function assertShows(output: string, sample: string) {
  const withoutIds = (text: string) => text.replace(/\b(apr|job)_\w+/g, '<id>');
  for (const line of sample.trim().split('\n'))
    assert.ok(withoutIds(output).includes(withoutIds(line.trim())), `"${line}" is not in:\n${output}`);
}

/** The reader's project, with the packages that the page installs beside Longwatch. */
const project = (files = tutorialFiles()) => projectWith(files, wordsAfter('npm install').slice(1));

function runTest(cwd: string) {
  const tsx = join(cwd, 'node_modules', 'tsx', 'dist', 'cli.mjs');
  const env = { ...cleanEnv, NODE_OPTIONS: '--test-reporter=tap' };
  return promisify(execFile)(process.execPath, [tsx, ...wordsAfter('npx tsx')], { cwd, env });
}

describe('the tutorial', function () {
  this.timeout(120_000);

  it('has an agent that waits for approval, then refunds the edited amount once', async () => {
    const [shownApproval, shownLog, shownRefunds] = blocksOf(TUTORIAL, 'text').map(({ content }) => content);
    const { cwd, run, spawn } = shell({}, project());
    const refunds = join(cwd, 'refunds.txt');
    async function longwatch(command: string, ids: Record<string, string> = {}) {
      const words = wordsAfter(`npx longwatch ${command}`).map((word) => ids[word] ?? word);
      const { code, stdout, stderr } = await run(command, ...words);
      assert.equal(code, 0, stderr);
      return stdout;
    }

    const dev = spawn('dev', ...wordsAfter('npx longwatch dev'), '--port', '0', '--json');
    afterTest(() => dev.kill('SIGINT'));
    await dev.ready();

    const [job] = /job_\w+/.exec(await longwatch('run'));
    const [listing, approval] = await until(async () => /.*?(apr_\w+).*/s.exec(await longwatch('approvals')));
    assertShows(listing, shownApproval);
    assert.equal(existsSync(refunds), false);

    await longwatch('approve', { '<approval>': approval });
    assertShows(await longwatch('watch', { '<job>': job }), shownLog);
    assert.equal(readFileSync(refunds, 'utf8'), shownRefunds);
  });

  it('has a test that passes', async () => {
    assert.match((await runTest(project())).stdout, /^# pass 1$/m);
  });

  it('has a test that fails once the tool needs no approval', async () => {
    const files = tutorialFiles();
    files['tools.ts'] = files['tools.ts'].replace(/approval: .*/, 'approval: false,');
    await assert.rejects(runTest(project(files)), { code: 1, stdout: /expected: 'waiting'\s+actual: 'completed'/ });
  });
});
