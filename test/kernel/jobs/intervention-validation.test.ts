import assert from 'node:assert/strict';
import fc from 'fast-check';
import { INTERVENTION_KINDS, isSameCommand, validateCommand } from '../../../core/kernel/jobs/interventions.js';
import { check } from '../../support/properties.js';

const job = { over: undefined, capabilities: INTERVENTION_KINDS, runId: 'run', attempt: 2, turn: 3 };
const cancel = { kind: 'cancel', runId: 'run', attempt: 2 };
const approve = { kind: 'respond_to_approval', approvalId: 'apr_1', decision: 'approve' };

function verdict(payload, changes = {}, needsTarget = true) {
  const { command, outcome, code, primitive } = validateCommand(payload, { ...job, ...changes }, needsTarget);
  return command ? 'passed' : `${outcome} ${code ?? primitive}`;
}

describe('screening an intervention', () => {
  it('passes a command that is aimed at the job, with its defaults', () => {
    const message = { ...cancel, kind: 'inject_message', text: 'Hi', turn: 3 };
    assert.deepEqual(validateCommand(message, job, true), { command: { ...message, priority: 'normal' } });
  });

  it('needs a run id and an attempt only in a signal', () => {
    for (const partial of [{}, { runId: 'run' }, { attempt: 2 }]) {
      assert.equal(verdict({ kind: 'cancel', ...partial }), 'rejected malformed');
      assert.equal(verdict({ kind: 'cancel', ...partial }, {}, false), 'passed');
    }
  });

  it('rejects a malformed command and says what is wrong', () => {
    for (const [payload, detail] of [
      [{ kind: 'stop' }, /one of inject_message/],
      [{ kind: 'inject_message', text: ' ' }, /text: must not be empty/],
      [{ kind: 'pause_resume', paused: 'false' }, /paused: /],
      [{ kind: 'update_budget' }, /at least one of maxTurns/],
      [{ kind: 'cancel', id: 'a\0b' }, /id: .*control character/],
      [{ ...approve, argHash: 'v1:0' }, /argHash/],
    ] as const) {
      assert.equal(verdict(payload, {}, false), 'rejected malformed');
      assert.match(validateCommand(payload, job, false).detail, detail);
    }
  });

  it('rejects any other JSON without throwing', () =>
    check(fc.property(fc.jsonValue(), (payload) => verdict(payload) === 'rejected malformed')));

  it('says which part of the target is superseded', () => {
    assert.equal(verdict(cancel, { runId: 'next' }), 'stale_target run_superseded');
    assert.equal(verdict(cancel, { attempt: 3 }), 'stale_target attempt_superseded');
    assert.equal(verdict({ ...cancel, turn: 0 }), 'stale_target turn_superseded');
    assert.equal(verdict({ ...cancel, turn: 0 }, { turn: undefined }), 'passed');
  });

  it('takes a command for a run that Temporal lost, and for none before that', () => {
    const recovered = { runId: 'new', attempt: 4, lostRunIds: ['lost', 'lost again'] };
    const codeFor = (runId, attempt) =>
      validateCommand(
        { kind: 'cancel', runId, attempt },
        { over: undefined, capabilities: ['cancel'], ...recovered },
        true,
      ).code;
    assert.deepEqual(
      [codeFor('lost', 2), codeFor('lost again', 3), codeFor('new', 4), codeFor('older', 2), codeFor('lost', 1)],
      [undefined, undefined, undefined, 'run_superseded', 'attempt_superseded'],
    );
  });

  it('reports a finished job before a missing capability, and that before a superseded run', () => {
    const watched = { capabilities: [], runId: 'next' };
    assert.equal(verdict(cancel, { ...watched, over: 'it completed.' }), 'stale_target finished');
    assert.equal(verdict(cancel, watched), 'capability_not_supported cancel');
  });
});

describe('isSameCommand', () => {
  it('ignores the target, the issuer, key order and spelt-out defaults', () => {
    const message = { kind: 'inject_message', text: 'Hi' };
    const envelope = { id: 'a', runId: 'b', attempt: 1, turn: 1, issuedBy: 'ann', issuedAt: 'noon' };

    assert.ok(isSameCommand(message, { ...envelope, ...message, priority: 'normal' }));
    assert.ok(isSameCommand({ ...approve, args: { a: 1, b: 2 } }, { args: { b: 2, a: 1 }, ...approve }));
  });

  it('tells apart commands that ask for different things', () => {
    for (const change of [
      { decision: 'deny' },
      { approvalId: 'apr_2' },
      { args: { a: 1 } },
      { note: 'ok' },
      { kind: 'x' },
    ]) {
      assert.ok(!isSameCommand(approve, { ...approve, ...change }), JSON.stringify(change));
    }
  });
});
