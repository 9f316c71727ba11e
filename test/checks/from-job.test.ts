import assert from 'node:assert/strict';
import fc from 'fast-check';
import { parse } from 'yaml';
import { asYaml } from '../../cli/checks/save-case.js';
import { caseSchema } from '../../core/checks/cases.js';
import { caseFromJob } from '../../core/checks/from-job.js';
import { replayer } from '../../core/checks/replays.js';
import { check } from '../support/properties.js';

function draft(calls: [tool: string, args: object, status: string, text: string][], job = {}) {
  const log = calls.flatMap(([tool, args, status, text], callId) => [
    { type: 'tool_call', callId, tool, args },
    { type: 'tool_result', callId, tool, status, text },
  ]);
  const record = { job: { status: 'completed', output: 'Done.', ...job }, prompt: 'Go.', log, outputs: new Map() };
  const drafted = caseFromJob({ ...record, schemas: new Map([['mail', {}]]) } as never, 'it');
  assert.equal(caseSchema.safeParse(drafted).error, undefined);
  return drafted;
}

describe('a case drafted from a job', () => {
  it('replays each call what it got, whatever the order', () => {
    const replay = replayer(
      draft([
        ['mail', {}, 'ok', 'nobody'],
        ['mail', { to: { id: 1 }, body: 'a b' }, 'error', 'Error: full'],
        ['mail', { to: { id: 2 }, body: 'c d' }, 'ok', 'sent'],
      ]),
    );
    const texts = [{ to: { id: 2 }, body: 'other words' }, { to: { id: 1 } }, {}].map(
      (args) => replay('mail', args).text,
    );
    assert.deepEqual(texts, ['sent', 'Error: full', 'nobody']);
  });

  it('does not forbid a call that was allowed once it was reworded', () => {
    const { expect } = draft([
      ['mail', { to: 'ada', body: 'pay up' }, 'denied', 'Not run: rude'],
      ['mail', { to: 'ada', body: 'please pay' }, 'ok', 'sent'],
    ]);
    assert.deepEqual(expect, { calls: ['mail'], noCalls: [{ tool: 'mail', when: { to: 'ada', body: 'pay up' } }] });
  });

  it('leaves out a tool that is gone, and then asserts on the output', () => {
    const { results, expect } = draft([['fax', {}, 'ok', 'sent']]);
    assert.equal(results, undefined);
    assert.match(expect.judge, /agrees in substance with this one: Done\.$/);
    assert.deepEqual(draft([], { output: { n: 1 } }).expect, { output: { equals: { n: 1 } } });
  });

  it('is written as YAML that gives back every text as it was', () => {
    const text = fc.string({
      size: 'max',
      maxLength: 50,
      unit: fc.constantFrom('a', ' ', '\n', '\r', '\t', '#', '\0'),
    });
    const survives = (returns: string) =>
      parse(asYaml(JSON.stringify({ lookup: { returns } }))).lookup.returns === returns;
    assert([' \n', '  \n\n'].every(survives));
    return check(fc.property(text, survives));
  });
});
