import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../client/kernel/base/package.js';
import { listSurface } from '../../scripts/api/surface.js';
import { ERROR_GROUPS } from '../../scripts/reference/error-codes.js';
import { checkTable } from '../../scripts/reference/errors.js';

describe('the files that `npm run api` writes', () => {
  let fresh: Record<string, string>;
  before(async function () {
    this.timeout(180_000);
    fresh = await listSurface(PACKAGE_ROOT);
  });

  const assertCurrent = (path: string) => assert.equal(readFileSync(join(PACKAGE_ROOT, path), 'utf8'), fresh[path]);

  it('are up to date in api/', () => {
    const listings = Object.keys(fresh).filter((path) => path.startsWith('api/'));
    const stored = readdirSync(join(PACKAGE_ROOT, 'api')).map((name) => `api/${name}`);
    assert.deepEqual(stored.toSorted(), listings.toSorted());
    listings.forEach(assertCurrent);
  });

  for (const name of ['cli', 'config', 'errors', 'http']) {
    it(`are up to date in docs/reference/${name}.md`, () => assertCurrent(`docs/reference/${name}.md`));
  }
});

describe('the table of error codes', () => {
  const explained = ERROR_GROUPS.flatMap(({ codes }) => Object.keys(codes));

  it('is refused if it lacks a code that the source uses', () => {
    assert.throws(() => checkTable({ nodes: [] }, [...explained, 'out_of_coffee']), /, add out_of_coffee\.$/);
  });

  it('is refused if it has a code that the source no longer uses', () => {
    const used = explained.filter((code) => code !== 'too_deep');
    assert.throws(() => checkTable({ nodes: [] }, used), /, remove too_deep\.$/);
  });
});
