import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { PACKAGE_ROOT } from '../../../client/kernel/base/package.js';
import { skipWithout } from '../../support/skip.js';

export const CORPUS = resolve(PACKAGE_ROOT, process.env.LONGWATCH_CORPUS || '../shared/data');

/** Use it as `before(needsCorpus)`. A corpus that is there but lacks a file fails the test. */
export function needsCorpus(this: Mocha.Context) {
  if (!existsSync(CORPUS)) skipWithout(this, 'corpus', `${CORPUS} is missing`);
}

/** Call it inside a test: Mocha reports an error thrown while a file loads as a different one. */
export function corpusPath(path: string) {
  const found = join(CORPUS, path);
  if (!existsSync(found))
    throw new Error(`${found} is missing. Set LONGWATCH_CORPUS to the folder that holds ${path}.`);
  return found;
}

export function readLines(path: string) {
  const lines = readFileSync(corpusPath(path), 'utf8').split('\n');
  return lines.filter((line) => line.trim()).map((line) => JSON.parse(line));
}
