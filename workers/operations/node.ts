import satisfies from 'semver/functions/satisfies.js';
import { NODE_VERSIONS } from '../../client/kernel/base/package.js';
import { failure, ok, type CheckResult } from './findings.js';

/** Whether `engines` in package.json admits this version of Node. */
export function checkNode(version: string): CheckResult {
  if (satisfies(version, NODE_VERSIONS, { includePrerelease: true })) return ok(`Node ${version}`);
  const what = `this is Node ${version}, and Longwatch's dependencies need ${NODE_VERSIONS}.`;
  return failure('node_too_old', what, 'Install the current LTS release of Node.');
}
