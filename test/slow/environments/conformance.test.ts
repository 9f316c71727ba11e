import assert from 'node:assert/strict';
import { localEnvironment } from '../../../activities/workspace/local/environment.js';
import { sshEnvironment, type Environment, type EnvironmentInstance } from '../../../index.js';
import { environmentChecks } from '../../../testing/index.js';
import { tempFolder } from '../../support/cleanup.js';
import { confinement, describeConfined } from '../../workspace/helpers.js';
import { useSshd } from '../../workspace/sshd.js';

const MIB = 1024 * 1024;
const NAMES = environmentChecks(() => undefined).map(({ name }) => name);

/** `prepare` runs in each test, and returns how a worker gets the environment. */
function passesEveryCheck(prepare: () => () => Environment) {
  for (const [index, name] of NAMES.entries()) it(name, () => environmentChecks(prepare())[index].run());
}

function local(how = { problem: 'the test wants none' }) {
  const env = { TMPDIR: tempFolder() };
  return () => localEnvironment({ env, confinement: how, network: false });
}

describe('the local environment, unconfined', () => passesEveryCheck(() => local()));

describeConfined('the local environment, confined', () => passesEveryCheck(() => local(confinement)));

describe('the SSH environment (real sshd)', () => {
  const sshd = useSshd();
  passesEveryCheck(() => {
    const { options } = sshd.host();
    return () => sshEnvironment({ ...options, maxMemoryBytes: 64 * MIB });
  });
});

describe('the checks of an environment', () => {
  type Fault = (sound: Environment) => Partial<Environment>;

  /** A fault in some methods of each instance. */
  const inInstances =
    (change: (sound: EnvironmentInstance) => Partial<EnvironmentInstance>): Fault =>
    (environment) => ({
      async create(id, signal) {
        const sound = await environment.create(id, signal);
        const changed = change(sound);
        return new Proxy(sound, { get: (_, name) => changed[name] ?? sound[name]?.bind(sound) });
      },
    });
  const inRequests = (change) =>
    inInstances((sound) => ({ run: (request) => sound.run({ ...request, ...change(request) }) }));
  const sh = (sound, command) =>
    sound.run({ command, env: {}, timeoutMs: 9000, maxOutputBytes: 1000, signal: new AbortController().signal });

  /** Each fault, the start of the name of the check that must find it, and what that check must say. */
  const faults: [string, Fault, string, RegExp][] = [
    [
      'runs a command twice',
      inInstances((sound) => ({ run: (request) => sound.run(request).then(() => sound.run(request)) })),
      'runs a command once',
      /ran\\n/,
    ],
    [
      'lets a shell expand variables',
      inRequests(({ command, env }) => ({ command: `GIVEN="${env.GIVEN}"; ${command}` })),
      'passes a command',
      /no no/,
    ],
    [
      "hands on the worker's variables",
      inRequests(({ env }) => ({ env: { ...process.env, ...env } })),
      'passes a command',
      /worker's variables/,
    ],
    ['returns all output', inRequests(() => ({ maxOutputBytes: 10 * MIB })), 'keeps the start', /limit was 2000/],
    ['has no time limit', inRequests(() => ({ timeoutMs: 60_000 })), 'ends a command and its children at', /exceeded/],
    [
      'only stops waiting at an abort',
      inInstances((sound) => ({
        run: (request) =>
          Promise.race([
            sound.run({ ...request, signal: new AbortController().signal }),
            new Promise((resolve) => request.signal.addEventListener('abort', () => resolve({ output: '' }))),
          ]),
      })),
      'ends a command and its children when',
      /children must be ended/,
    ],
    ['only claims a memory limit', () => ({ maxMemoryBytes: 32 * MIB }), 'holds the memory', /one process/],
    [
      'only claims to stop background work',
      inInstances(() => {
        let calls = 0;
        return { stopBackground: async () => calls++ > 0 };
      }),
      'leaves background',
      /must be ended/,
    ],
    [
      'writes files as text',
      inInstances((sound) => ({
        writeFile: (file) => sound.writeFile({ ...file, content: Buffer.from(String(file.content)) }),
      })),
      'gives commands the files',
      /every byte/,
    ],
    [
      'reads past the limit',
      inInstances((sound) => ({ readFile: (path) => sound.readFile(path, MIB) })),
      'lists and reads',
      /maxBytes/,
    ],
    [
      'puts a path in a command',
      inInstances((sound) => ({ removeFile: (path) => sh(sound, `rm -f ./${path}`) })),
      'treats a path',
      /0 !== 8/,
    ],
    [
      'follows links',
      inInstances((sound) => ({ readFile: async (path) => Buffer.from((await sh(sound, `cat ${path}`)).output) })),
      'removes files',
      /follow no link/,
    ],
    [
      'takes the size for a version',
      inInstances((sound) => ({
        listFiles: async (max) => (await sound.listFiles(max)).map((entry) => ({ ...entry, version: `${entry.size}` })),
      })),
      "changes a file's version",
      /hide a change/,
    ],
    [
      'gives every job the same folder',
      (sound) => {
        let shared;
        return { create: (id, signal) => (shared ??= sound.create(id, signal)) };
      },
      'gives each instance',
      /file/,
    ],
    [
      'loses its files at a park',
      (sound) => ({ restore: (id, signal) => sound.create(id, signal) }),
      'comes back from a park',
      /cat file/,
    ],
    ['only claims to be durable', () => ({ durable: true }), 'keeps its files with no suspend', /kept/],
    ['destroys nothing', () => ({ destroy: async () => {} }), 'destroys an instance', /files must be gone/],
  ];

  for (const [what, fault, start, message] of faults) {
    it(`fail an environment that ${what}`, async () => {
      const makeSound = local();
      const checks = environmentChecks(() => {
        const sound = makeSound();
        return { ...sound, ...fault(sound) };
      });
      await assert.rejects(checks.find(({ name }) => name.startsWith(start)).run(), {
        name: 'AssertionError',
        message,
      });
    });
  }

  it('have a broken environment for each check', () => {
    assert.deepEqual(
      NAMES.filter((name) => !faults.some(([, , start]) => name.startsWith(start))),
      [],
    );
  });
});
