import assert from 'node:assert/strict';
import { setImmediate } from 'node:timers/promises';
import { afterCrash, isolationOf, NO_SUSPICION } from '../../../core/kernel/user-code/suspects.js';
import { afterTest } from '../../support/cleanup.js';

// The module's state is the process's, and other tests leave models hanging in it. The query makes a new copy.
const ISOLATION = '../../../activities/kernel/user-code/isolation.js?own';
const { enter, isOpen, leave } = await import(ISOLATION);

function queue() {
  const started = [];
  const add = (name, code, isolation, patienceMs?) => {
    const entrant = { code, isolation, patienceMs };
    void enter(entrant, new AbortController().signal).then((how) =>
      started.push(how === 'entered' ? name : `${name} ${how}`),
    );
    afterTest(() => leave(entrant));
    return () => leave(entrant);
  };
  return { add, newlyStarted: () => setImmediate().then(() => started.splice(0)) };
}

describe('isolating suspects', () => {
  it('runs suspects of one function together, beside ordinary work and not beside other suspects', async () => {
    const { add, newlyStarted } = queue();
    const ends = [add('read 1', 'read', 'apart'), add('read 2', 'read', 'apart')];
    add('preview', 'preview', 'apart');
    add('ordinary', 'prompt', 'none');
    assert.deepEqual(await newlyStarted(), ['read 1', 'read 2', 'ordinary']);
    for (const end of ends) end();
    assert.deepEqual(await newlyStarted(), ['preview']);
  });

  it('empties the worker for a suspect that must run alone, and starts nothing beside it', async () => {
    const { add, newlyStarted } = queue();
    const [endEarlier, endSuspect] = [add('earlier', 'read', 'none'), add('suspect', 'read', 'alone')];
    add('later', 'read', 'none');
    assert.deepEqual([await newlyStarted(), isOpen()], [['earlier'], false]);
    endEarlier();
    assert.deepEqual([await newlyStarted(), isOpen()], [['suspect'], false]);
    endSuspect();
    assert.deepEqual([await newlyStarted(), isOpen()], [['later'], true]);
  });

  it('has the waiting tries of a function decided again when one ends, so that they hold up nothing', async () => {
    const { add, newlyStarted } = queue();
    const endFirst = add('first', 'pay', 'alone');
    add('second', 'pay', 'alone');
    add('model', 'model', 'none');
    assert.deepEqual(await newlyStarted(), ['first']);
    endFirst();
    assert.deepEqual([await newlyStarted(), isOpen()], [['second changed', 'model'], true]);
  });

  it('starts a suspect that is out of patience beside what is still running', async () => {
    const { add, newlyStarted } = queue();
    add('model', 'model', 'none');
    assert.deepEqual(await newlyStarted(), ['model']);
    add('hasWork', 'hasWork', 'alone', 0);
    assert.deepEqual(await newlyStarted(), ['hasWork']);
  });

  it('keeps a function that is out of patience away from a suspect that runs alone', async () => {
    const { add, newlyStarted } = queue();
    const endModel = add('model', 'model', 'alone');
    add('hasWork', 'hasWork', 'apart', 0);
    add('playbook', 'playbook', 'none', 0);
    assert.deepEqual(await newlyStarted(), ['model']);
    endModel();
    assert.deepEqual(await newlyStarted(), ['hasWork', 'playbook']);
  });

  it('isolates no try after one lost worker, and runs one alone after it was lost apart', () => {
    const clean = { own: NO_SUSPICION, whole: NO_SUSPICION };
    const lostApart = { ...clean, own: { ...NO_SUSPICION, openTry: 'apart' } };
    assert.deepEqual(
      [isolationOf(1, clean), isolationOf(2, clean), isolationOf(3, lostApart)],
      ['none', 'apart', 'alone'],
    );
  });

  it('blocks a function for everyone at its third crash in a row, and not for an input that is known to be bad', () => {
    const after = (own, whole) =>
      afterCrash({ own: { ...NO_SUSPICION, crashes: own }, whole: { ...NO_SUSPICION, crashes: whole } });
    const minutes = [0, 1, 2, 3, 20].map((crashes) => after(0, crashes).whole.blockMs / 60_000);
    assert.deepEqual(minutes, [0, 0, 15, 60, 24 * 60]);
    assert.deepEqual(after(1, 0), { own: { crashes: 2, blockMs: 3_600_000 } });
  });
});
