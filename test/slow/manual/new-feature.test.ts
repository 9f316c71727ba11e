import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../../client/kernel/base/package.js';
import { scriptedModel } from '../../../testing/index.js';
import { afterTest } from '../../support/cleanup.js';
import { call, installation } from '../../support/longwatch.js';
import { logger } from '../../support/servers.js';
import { blocksOf, NEW_FEATURE, read } from '../../surface/pages.js';
import { projectWith } from '../../surface/project.js';

/** A diff on the page names its file, adds an import, and adds one line after a line of context. */
function applyDiff(diff: string) {
  const [title, added, context, entry] = diff.split('\n').map((line) => line.slice(1));
  const before = read(title.trim());
  assert.ok(before.includes(`\n${context}\n`), `${title} has no line "${context}"`);
  return [title.trim(), `${added}\n${before.replace(`\n${context}\n`, `\n${context}\n${entry}\n`)}`];
}

describe('the page on adding a feature (scripted model)', () => {
  it('adds an option, a tool and a closing hook that compile, pass the linter and run, with no edit of the kernel', async function () {
    this.timeout(180_000);
    const files = Object.fromEntries([
      ...blocksOf(NEW_FEATURE, 'ts').map(({ content }) => [/^\/\/ (.*)/.exec(content)[1], content]),
      ...blocksOf(NEW_FEATURE, 'diff').map(({ content }) => applyDiff(content)),
    ]);
    assert.deepEqual(
      Object.keys(files).filter((file) => file.includes('kernel')),
      [],
    );
    const source = JSON.parse(read('tsconfig.json')).include;
    const { folder, run } = projectWith(
      [...source, 'tsconfig.json', '.oxlintrc.json', 'scripts/lint-boundaries.js'],
      files,
    );
    assert.equal(run('tsc', '--noEmit').stdout, '');
    const linted = run('oxlint', ...Object.keys(files));
    assert.equal(linted.status, 0, linted.stdout);

    // The workflows are unchanged, so the copy can use our bundle of them.
    symlinkSync(join(PACKAGE_ROOT, 'dist'), join(folder, 'dist'));
    const { startWorker } = await import(join(folder, 'index.ts'));
    const lw = await installation();
    const model = scriptedModel([call('roll_die'), call('roll_die'), 'Done.']);
    const agents = { desk: { model, instructions: 'Roll twice.', dice: true } };
    const worker = await startWorker({ name: lw.name, agents }, { env: lw.env, logger });
    afterTest(() => worker.stop({ graceMs: 0 }));

    const { id } = await lw.client.startJob({ agent: 'desk', prompt: 'Go.' });
    assert.equal((await lw.client.waitForJob(id)).status, 'completed');
    const { items } = await lw.client.readLog(id);
    assert.match(items.flatMap(({ type, text }) => (type === 'tool_result' ? text : [])).join(' '), /^[1-6] [1-6]$/);
    assert.equal(items.find(({ code }) => code === 'dice_rolled')?.message, 'Rolls: 2.');
  });
});
