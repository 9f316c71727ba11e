// Follows "Add approvals to the agent you already have". Its config, and the output that it shows, are taken from the page.
import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { identify } from '../../../activities/kernel/processes/table.js';
import { shell } from '../../cli/helpers.js';
import { afterTest } from '../../support/cleanup.js';
import { until } from '../../support/until.js';
import { blocksOf, projectWith } from '../../surface/pages.js';
import { needsChromium } from '../browser/chromium.js';
import { openPage, shoot } from '../browser/helpers.js';
import { button } from '../browser/inbox.js';
import { needsOpenCode, openCode } from './opencode.js';

const PAGE = 'docs/start/existing-agent.md';

/** The reader's project, as it is after the page's first two steps. */
function follow(opencode) {
  const project = projectWith({ 'longwatch.config.ts': blocksOf(PAGE, 'ts')[0].content }, []);
  mkdirSync(join(project, 'work'));
  const cli = shell({ PATH: opencode.home + delimiter + process.env.PATH }, project);
  async function dev() {
    const started = cli.spawn('dev', '--port', '0', '--json');
    afterTest(() => started.kill('SIGINT'));
    await started.ready();
    return started;
  }
  return { cli, dev, visits: join(project, 'work', 'visits.txt') };
}

describe('"Add approvals to the agent you already have" (real OpenCode, scripted model)', function () {
  this.timeout(360_000);
  before(needsChromium);
  before(needsOpenCode);

  it('runs on a schedule, parks, loses its worker, is approved in the console, and runs the command once', async () => {
    const opencode = await openCode(({ role, text }) =>
      role === 'tool' ? 'Done.' : { tool: 'bash', args: { command: /once: (.*)/.exec(text)[1] } },
    );
    const { cli, dev, visits } = follow(opencode);

    const first = await dev();
    await until(() => opencode.pids().length, 90_000);
    const listing = await until(async () => /apr_.*/s.exec((await cli.run('approvals')).stdout)?.[0], 90_000);
    const withoutId = (text: string) => text.replace(/apr_\w+/, '');
    for (const line of blocksOf(PAGE, 'text')[0].content.trim().split('\n'))
      assert.ok(withoutId(listing).includes(withoutId(line)), listing);

    await first.kill('SIGKILL');
    await until(() => !opencode.pids().some(identify));
    await dev();
    assert.equal(existsSync(visits), false);

    const [{ jobId }] = (await cli.json('approvals')).items;
    const link = new URL(/http\S+/.exec((await cli.run('console')).stdout)[0]);
    const { page } = await openPage(link.origin);
    await page.goto(link.href);
    await page.getByText('date >> visits.txt').first().waitFor();
    await shoot(page, 'opencode-approval');
    await button(page, 'Approve').click();

    const watched = await cli.run('watch', jobId);
    assert.equal(watched.code, 0, watched.stdout + watched.stderr);
    assert.match(readFileSync(visits, 'utf8'), /^.+\n$/);
    await page.goto(`/jobs/${jobId}`);
    await page.getByText('Done.').first().waitFor();
    await shoot(page, 'opencode-job');
  });

  it('ends a running command with its worker, and asks before it would run it again', async () => {
    const args = { command: 'echo $$ >> visits.txt; exec sleep 300' };
    const opencode = await openCode(() => ({ tool: 'bash', args }));
    const { cli, dev, visits } = follow(opencode);
    const pending = async () => (await cli.json('approvals')).items[0];
    const first = await dev();
    await until(() => opencode.pids().length, 90_000);
    await cli.intervene('approve', (await until(pending, 90_000)).id);
    const pid = await until(() => existsSync(visits) && readFileSync(visits, 'utf8'), 90_000);

    await first.kill('SIGKILL');
    await until(() => ![Number(pid), ...opencode.pids()].some(identify));
    await dev();

    const question = await until(pending, 120_000);
    assert.deepEqual([question.kind, question.args], ['unknown_outcome', args]);
    assert.equal(readFileSync(visits, 'utf8'), pid);
  });
});
