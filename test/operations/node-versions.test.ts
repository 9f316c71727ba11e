import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import semver from 'semver';
import { NODE_VERSIONS, PACKAGE_ROOT } from '../../client/kernel/base/package.js';
import { checkNode } from '../../workers/operations/node.js';
import { tempFolder } from '../support/cleanup.js';

const read = (file: string) => readFileSync(join(PACKAGE_ROOT, file), 'utf8');
const lowest = NODE_VERSIONS.split('||').map((range) => semver.minVersion(range));
/** Both sides of each edge of the range, and the major versions around it. */
const versions = [
  ...lowest.flatMap(({ major, minor }) => [`${major}.${minor - 1}.9`, `${major}.${minor}.0`]),
  '18.20.0',
  '21.7.3',
  '22.0.0',
  '24.0.0',
];
const admitted = versions.filter((version) => semver.satisfies(version, NODE_VERSIONS));

describe('the supported versions of Node', () => {
  it('are admitted by every package in the lock file, but for two that only tests load', () => {
    const { packages } = JSON.parse(read('package-lock.json'));
    const narrower = Object.entries(packages)
      .filter(([, { engines }]) => engines?.node && !semver.subset(NODE_VERSIONS, engines.node))
      .map(([path, { dev }]) => ({ path, dev }));

    // The MCP conformance suite and the OpenAI Agents SDK bring these. Both ask for Node 22, so npm warns on Node 20.
    assert.deepEqual(narrower, [
      { path: 'node_modules/@octokit/request/node_modules/content-type', dev: true },
      { path: 'node_modules/openai', dev: true },
    ]);
    assert.equal(packages[''].engines.node, NODE_VERSIONS);
  });

  it('are the ones that doctor passes', () => {
    assert.deepEqual(
      versions.filter((version) => checkNode(version).status === 'ok'),
      admitted,
    );
    assert.equal(checkNode('26.0.0-nightly20260101abc').status, 'ok');
    assert.match(checkNode('22.11.0').message, /Node 22\.11\.0.*22\.13/);
  });

  it('are the ones that the setup script accepts', () => {
    // As `npx` runs it in a built folder, the script ends straight after its check of the version.
    const cwd = tempFolder();
    mkdirSync(join(cwd, 'dist'));
    writeFileSync(join(cwd, 'dist', 'workflow-bundle.js'), '');
    const env = { npm_command: 'exec', npm_lifecycle_event: 'prepare' };
    const setUpOn = (version: string) => {
      const pretend = `data:text/javascript,Object.defineProperty(process.versions, 'node', { value: '${version}' })`;
      const args = ['--import', pretend, join(PACKAGE_ROOT, 'scripts', 'setup.js')];
      return spawnSync(process.execPath, args, { cwd, env, encoding: 'utf8' });
    };

    assert.deepEqual(
      versions.filter((version) => setUpOn(version).status === 0),
      admitted,
    );
    assert.match(setUpOn('22.11.0').stderr, /22\.13.*this is Node 22\.11\.0/);
  });

  it('are named in the README', () => {
    const sentence = /You need Node .*/.exec(read('README.md'))[0];
    for (const { major, minor } of lowest) assert.ok(sentence.includes(`${major}.${minor}`), sentence);
  });
});
