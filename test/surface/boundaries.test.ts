import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../client/kernel/base/package.js';
import { projectWith } from './project.js';

const { modular } = JSON.parse(readFileSync(join(PACKAGE_ROOT, '.oxlintrc.json'), 'utf8')).rules[
  'boundaries/imports'
][1];

describe('the linter', () => {
  const BREACHES = {
    'store/kernel/value.ts': ["export { a } from '../passes/a.js';", /kernel may not import passes/],
    'store/kernel/type.ts': ["export type { A } from '../../core/notes/a.js';", /kernel may not import notes/],
    'store/kernel/lazy.ts': ["export const a = () => import('../passes/a.js');", /kernel may not import passes/],
    'store/kernel/list.ts': ["export * from '../features.js';", /kernel may not import start-up/],
    'store/notes/other.ts': ["export { a } from '../events/a.js';", /notes may not import events/],
    'store/notes/augment.ts': ["export {};\ndeclare module '../events/a.js' {}", /notes may not import events/],
    'store/notes/list.ts': ["export * from '../features.js';", /may not import a start-up file/],
    'core/notes/up.ts': ["export * from '../../store/notes/a.js';", /core\/ may import only itself/],
    'workflows/kernel/run.ts': ["export * from '../../activities/kernel/a.js';", /only types from activities/],
    'core/kernel/one.ts': ["import type { Two } from './two.js';\nexport type One = Two[];", /no-cycle/],
    'core/kernel/two.ts': ["import type { One } from './one.js';\nexport type Two = One[];", /no-cycle/],
  };
  const ALLOWED = {
    'store/features.ts': "export * from './passes/a.js';",
    'store/passes/a.ts': "export * from '../../core/kernel/a.js';\nexport * from '../notifications/a.js';",
    'workflows/kernel/types.ts': "export type * from '../../activities/kernel/a.js';",
  };

  it('fails on an import that crosses a boundary or closes a circle, and on no other', () => {
    const breaches = Object.fromEntries(Object.entries(BREACHES).map(([file, [text]]) => [file, text]));
    const { run } = projectWith(['.oxlintrc.json', 'scripts/lint-boundaries.js'], { ...breaches, ...ALLOWED });
    const { status, stdout } = run('oxlint', '--format=unix', 'core', 'store', 'workflows');
    const about = (file: string) =>
      stdout
        .split('\n')
        .filter((line) => line.startsWith(`${file}:`))
        .join('\n');
    assert.equal(status, 1);
    for (const [file, [, expected]] of Object.entries(BREACHES)) assert.match(about(file), expected, file);
    assert.deepEqual(Object.keys(ALLOWED).filter(about), []);
  });
});

// Features add fields to the kernel's types, and using such a field needs no import. Only the compiler can see that.
describe('the compiler', () => {
  function compileKernel(files = {}) {
    const folders = modular.map((layer) => `${layer}/kernel`);
    return projectWith(['tsconfig.json', ...folders], files).run('tsc', '--noEmit').stdout;
  }

  it('accepts the kernel with every feature deleted', () => {
    assert.equal(compileKernel(), '');
  });

  it("would refuse a kernel that reads a feature's field", () => {
    const text =
      "import type { JobRow } from './jobs/jobs.js';\nexport const isAttempt = (job: JobRow) => job.isAttempt;";
    assert.match(compileKernel({ 'store/kernel/peek.ts': text }), /peek\.ts.*isAttempt/);
  });
});
