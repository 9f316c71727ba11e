import assert from 'node:assert/strict';
import { isDeepStrictEqual } from 'node:util';
import fc from 'fast-check';
import { ToolCall } from '../../../harnesses/acp/tool-call.js';
import { Meter } from '../../../harnesses/acp/usage.js';
import { check } from '../../support/properties.js';

function argsOf(reported: object, request: object, toolCallId = '1') {
  const call = new ToolCall({ toolCallId, ...reported }, '/work');
  call.update({ toolCallId, ...reported });
  return call.argsOf({ toolCallId, ...request });
}

describe("the arguments of an ACP agent's approval", () => {
  const request = { kind: 'execute', rawInput: { command: 'ls' } };

  it("add the command's folder, but not the usual folder or a description", () => {
    const reported = (more: object) => ({ kind: 'execute', rawInput: { command: 'ls', description: 'List', ...more } });
    assert.deepEqual(argsOf(reported({ cwd: '/work' }), request), { command: 'ls' });
    assert.deepEqual(argsOf(reported({ workdir: '/etc' }), request), { command: 'ls', workdir: '/etc' });
  });

  it("include a description that is not a command's", () => {
    const issue = { title: 'file_issue', rawInput: { description: 'It is down.' } };
    assert.deepEqual(argsOf(issue, { rawInput: {} }), { description: 'It is down.', toolName: 'file_issue' });
  });

  it('name the tool if its kind does not', () => {
    assert.deepEqual(argsOf({ title: 'crm_delete' }, { rawInput: { id: 4 } }), { id: 4, toolName: 'crm_delete' });
  });

  it('cover one tool call only if there is no input and no diff', () => {
    assert.notDeepEqual(argsOf({}, { title: 'Run' }, '1'), argsOf({}, { title: 'Run' }, '2'));
    const edit = { title: 'Edit', content: [{ type: 'diff', path: 'a', newText: 'b' }] };
    assert.deepEqual(argsOf({}, edit, '1'), argsOf({}, edit, '2'));
  });

  it('are the same for two tool calls only if their tool and input are', () => {
    const rawInput = fc.dictionary(fc.constantFrom('id', 'toolName'), fc.constantFrom('a', 'b'), {
      noNullPrototype: true,
    });
    const action = fc.record({ title: fc.constantFrom('a', 'b'), rawInput }, { noNullPrototype: true });
    return check(
      fc.property(action, action, (one, other) => {
        const areSame = isDeepStrictEqual(argsOf(one, one, '1'), argsOf(other, other, '2'));
        assert.equal(areSame, isDeepStrictEqual(one, other) && Object.keys(one.rawInput).length > 0);
      }),
    );
  });
});

describe("an ACP agent's running cost", () => {
  it('is charged once, wherever the runs are cut', () => {
    return check(
      fc.property(fc.array(fc.tuple(fc.nat(100), fc.boolean())), (steps) => {
        let [meter, amount, charged] = [new Meter(0), 0, 0];
        for (const [more, endsRun] of steps) {
          meter.onUpdate({ used: 0, size: 0, cost: { amount: (amount += more), currency: 'USD' } });
          if (endsRun) [charged, meter] = [charged + meter.takeCostUsd(), new Meter(meter.totalUsd)];
        }
        assert.equal(charged + meter.takeCostUsd(), amount);
      }),
    );
  });
});
