// Writes the listing of the public surface into api/, and the generated pages into docs/reference/.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PACKAGE_ROOT } from '../client/kernel/base/package.js';
import { listSurface } from './api/surface.js';

mkdirSync(join(PACKAGE_ROOT, 'api'), { recursive: true });
for (const [path, text] of Object.entries(await listSurface(PACKAGE_ROOT))) {
  writeFileSync(join(PACKAGE_ROOT, path), text);
}
