import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../../client/kernel/base/package.js';
import { listSurface } from '../../scripts/api/surface.js';

describe('the listing in api/', () => {
  it('is what `npm run api` would write', async function () {
    this.timeout(180_000);
    const [folder, fresh] = [join(PACKAGE_ROOT, 'api'), await listSurface(PACKAGE_ROOT)];
    assert.deepEqual(readdirSync(folder).toSorted(), Object.keys(fresh).toSorted());
    for (const [name, text] of Object.entries(fresh)) assert.equal(readFileSync(join(folder, name), 'utf8'), text);
  });
});
