import assert from 'node:assert/strict';
import { outlastsParks, type Environment, type EnvironmentInstance } from '../../core/workspace/environment.js';
import { assertTickerEnded, fileWith, outputOf, startTicker, textOf, type Check } from './subject.js';

/** Restores an instance whose saved files are `saved`. */
async function restore(environment: Environment, id: string, signal: AbortSignal, saved: Record<string, string>) {
  let wasRefilled = false;
  const refill = async (empty: EnvironmentInstance) => {
    wasRefilled = true;
    assert.deepEqual(await empty.listFiles(1000), [], 'refill must get an empty instance');
    for (const [path, text] of Object.entries(saved)) await empty.writeFile(fileWith(path, text));
  };
  assert.ok(
    typeof environment.restore === 'function',
    'an environment that is suspendable or durable must have restore',
  );
  const instance = await environment.restore(id, signal, refill);
  return { instance, wasRefilled };
}

export const LIFECYCLE_CHECKS: Record<string, Check> = {
  async 'gives each instance an empty folder of its own'({ environment, instance, newInstanceId, signal }) {
    assert.deepEqual(await instance.listFiles(1000), []);
    await outputOf(instance, 'echo first > file');
    const secondId = newInstanceId();
    const second = await environment.create(secondId, signal);
    assert.equal(await outputOf(second, 'ls -A'), '');
    await environment.destroy(secondId, signal);
    assert.equal(await outputOf(instance, 'cat file'), 'first\n');
  },

  async 'comes back from a park on another worker, with its files and no process, if it is suspendable or durable'({
    environment,
    id,
    instance,
    otherWorker,
    signal,
  }) {
    if (!outlastsParks(environment)) return;
    await outputOf(instance, `echo kept > file; ${startTicker('ticks')}`);
    await instance.stopBackground();
    const saved = { file: 'kept\n', ticks: (await textOf(instance, 'ticks')) ?? '' };
    if (environment.suspendable) {
      assert.ok(typeof environment.suspend === 'function', 'an environment that is suspendable must have suspend');
      await environment.suspend(id, signal);
    }

    const other = await otherWorker();
    assert.equal(other.name, environment.name, 'its name must be the same on every worker');
    const restored = await restore(other, id, signal, saved);
    assert.ok(!(environment.durable && restored.wasRefilled), 'a durable environment must keep its files by itself');
    assert.equal(await outputOf(restored.instance, 'cat file'), 'kept\n');
    await assertTickerEnded(restored.instance, 'ticks', 'no background process may come back');
  },

  async 'keeps its files with no suspend, if it is durable'({ environment, id, instance, otherWorker, signal }) {
    if (!environment.durable) return;
    await outputOf(instance, 'echo kept > file');
    const restored = await restore(await otherWorker(), id, signal, {});
    assert.equal(await textOf(restored.instance, 'file'), 'kept\n');
  },

  async 'destroys an instance, also twice and from another worker'(subject) {
    const { environment, id, instance, newInstanceId, otherWorker, signal } = subject;
    const other = await otherWorker();
    await outputOf(instance, 'echo old > file');
    await environment.destroy(id, signal);
    assert.equal(await textOf(instance, 'file').catch(() => undefined), undefined, 'its files must be gone');
    await other.destroy(id, signal);
    await other.destroy(newInstanceId(), signal);
    if (!outlastsParks(environment)) return;

    const parkedId = newInstanceId();
    await outputOf(await environment.create(parkedId, signal), 'echo old > file');
    if (environment.suspendable) await environment.suspend?.(parkedId, signal);
    await other.destroy(parkedId, signal);
    const restored = await restore(other, parkedId, signal, { file: 'saved\n' });
    assert.equal(await textOf(restored.instance, 'file'), 'saved\n', 'a destroyed instance must be refilled');
  },
};
