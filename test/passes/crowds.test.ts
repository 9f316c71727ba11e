import assert from 'node:assert/strict';
import { askTemporal } from '../../client/backend.js';
import { until } from '../support/until.js';
import { passing } from './helpers.js';

/** Makes many calls at once, while the agent's Schedule is kept at work and so turns most queries away. */
async function crowd(size, ask) {
  const lw = await passing(['Done.'], { schedule: { every: '1w' }, hasWork: () => false });
  await lw.swept();
  await lw.schedule.trigger();
  let isOver = false;
  const answers = Promise.all(Array.from({ length: size }, () => ask(lw))).finally(() => (isOver = true));
  const nudges = until(() => lw.schedule.trigger().then(() => isOver));
  return (await Promise.all([answers, nudges]))[0];
}

describe('a Schedule that is at work (scripted model)', () => {
  it('lets a crowd "run now"', async () => {
    const answers = await crowd(200, ({ client }) => client.triggerAgent('desk'));

    assert.deepEqual(new Set(answers.map(({ outcome }) => outcome)), new Set(['nothing_to_do']));
  });

  it('answers those who cannot share a read, as separate processes cannot', async () => {
    const answers = await crowd(8, ({ backend, name }) =>
      askTemporal(backend, ({ schedule }) => schedule.getHandle(`${name}/desk`).describe()),
    );

    assert.deepEqual(new Set(answers.map(({ state }) => state.paused)), new Set([false]));
  });
});
