import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';

/** The folder with package.json and the other files that ship, whether this one runs from source or from dist/. */
export const PACKAGE_ROOT = dirname(createRequire(import.meta.url).resolve('longwatch/package.json'));

const manifest = JSON.parse(readFileSync(join(PACKAGE_ROOT, 'package.json'), 'utf8')) as {
  version: string;
  engines: { node: string };
};

export const VERSION = manifest.version;

/** The versions of Node that Longwatch runs on, as a semver range. */
export const NODE_VERSIONS = manifest.engines.node;
