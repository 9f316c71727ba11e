import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

const above = dirname(dirname(fileURLToPath(import.meta.url)));

/** The folder with package.json and the other files that ship, whether this one runs from source or from dist/. */
export const PACKAGE_ROOT = basename(above) === 'dist' ? dirname(above) : above;

const manifest = JSON.parse(readFileSync(join(PACKAGE_ROOT, 'package.json'), 'utf8')) as {
  version: string;
  engines: { node: string };
};

export const VERSION = manifest.version;

/** The versions of Node that Longwatch runs on, as a semver range. */
export const NODE_VERSIONS = manifest.engines.node;
