import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { newId } from '../../core/kernel/base/ids.js';
import { assertTickerEnded, outputOf, run, startTicker, textOf, waitForFile, type Check } from './subject.js';

export const COMMAND_CHECKS: Record<string, Check> = {
  async 'runs a command once, with no input, and gives its output and exit code'({ instance }) {
    const { exitCode, output } = await run(instance, 'echo ran >> count; echo out; echo err >&2; cat; exit 3');
    assert.equal(exitCode, 3);
    assert.deepEqual(output.split('\n').sort(), ['', 'err', 'out']);
    assert.equal(await textOf(instance, 'count'), 'ran\n');
  },

  async "passes a command and its variables as text, and none of the worker's variables"({ instance }) {
    const text = `é 'single' "double" $(echo no) \`echo no\` $HOME \\ ; * !\n-second line`;
    const command = `printf %s "$GIVEN"; cat <<'END'\n${text}\nEND`;
    assert.equal((await run(instance, command, { env: { GIVEN: text } })).output, `${text}${text}\n`);

    const secret = newId('WORKER_SECRET');
    process.env[secret] = 'secret';
    const variables = await outputOf(instance, 'env').finally(() => delete process.env[secret]);
    assert.ok(!variables.includes(secret), "a command must not get the worker's variables");
  },

  async 'keeps the start and the end of a long output'({ instance }) {
    const { exitCode, output } = await run(instance, 'seq 200000', { maxOutputBytes: 2000 });
    assert.equal(exitCode, 0);
    assert.ok(output.length <= 2500, `the limit was 2000 bytes, and the output has ${output.length}`);
    assert.match(output, /^1\n2\n[^]*\n200000\n$/);
  },

  async 'ends a command and its children at the time limit'({ instance }) {
    const command = `${startTicker('ticks')}; echo started; trap '' HUP INT TERM; sleep 15`;
    const { exitCode, exceeded, output } = await run(instance, command, { timeoutMs: 5000 });
    assert.deepEqual({ exitCode, exceeded }, { exitCode: undefined, exceeded: 'time' });
    assert.match(output, /started/, 'the output so far must be returned');
    await assertTickerEnded(instance, 'ticks', "the command's children must be ended");
  },

  async 'ends a command and its children when its signal aborts'(subject) {
    const stop = new AbortController();
    const [{ exitCode }] = await Promise.all([
      run(subject.instance, `${startTicker('ticks')}; touch started; sleep 10`, { signal: stop.signal }),
      waitForFile(subject, 'started').then(() => stop.abort()),
    ]);
    assert.equal(exitCode, undefined, 'the command must be ended');
    await assertTickerEnded(subject.instance, 'ticks', "the command's children must be ended");
  },

  async 'holds the memory limit that it declares, for one process and for several together'({ environment, instance }) {
    const { maxMemoryBytes } = environment;
    if (maxMemoryBytes === undefined) return;
    // `tail` keeps all of its input in memory until that ends.
    const hold = (share: number, seconds: number) => {
      const bytes = Math.ceil(maxMemoryBytes * share);
      return `[ $({ head -c ${bytes} /dev/zero; sleep ${seconds}; } | tail -c ${bytes} | wc -c) -eq ${bytes} ] && echo held`;
    };
    const countHeld = async (command: string) => (await run(instance, command)).output.match(/^held$/gm)?.length ?? 0;
    assert.equal(await countHeld(hold(1.5, 3)), 0, 'one process must not get more than the limit');
    const together = await countHeld(`${`(${hold(0.5, 5)}) & `.repeat(4)} wait`);
    assert.ok(together < 4, 'several processes together must not get more than the limit');
    assert.equal(await countHeld(hold(0.25, 0)), 1, 'a command within the limit must still work');
  },

  async 'leaves background processes running until they are stopped, and spares a running command'(subject) {
    const { instance, signal } = subject;
    assert.equal(await instance.stopBackground(), false, 'a new instance has no background process');
    await outputOf(instance, startTicker('ticks'));
    const atFirst = await textOf(instance, 'ticks');
    for (let tries = 0; (await textOf(instance, 'ticks')) === atFirst; tries++) {
      assert.ok(tries < 100, 'a background process must outlive its command');
      await sleep(50, undefined, { signal });
    }

    async function stopMeanwhile() {
      await waitForFile(subject, 'started');
      assert.equal(await instance.stopBackground(), true, 'it must report the background process');
      await assertTickerEnded(instance, 'ticks', 'the background process must be ended');
      await outputOf(instance, 'touch finish');
    }
    await Promise.all([outputOf(instance, 'touch started; until [ -e finish ]; do sleep 0.05; done'), stopMeanwhile()]);
  },
};
