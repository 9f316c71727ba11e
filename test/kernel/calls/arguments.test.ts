import assert from 'node:assert/strict';
import { createHash, randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { z } from 'zod';
import { argsHash, editArguments, parseArguments, readInput } from '../../../core/kernel/calls/arguments.js';
import { prepareTool } from '../../../core/kernel/agents/config-tools.js';
import { isRecord } from '../../../core/kernel/base/json.js';
import { check, jsonObject, nested } from '../../support/properties.js';

const toolOf = (input, editable = []) => ({
  ...prepareTool('pay', { description: '', input, run() {} }, ''),
  editable,
});
const cents = z.number().transform((dollars) => dollars * 100);
const generated = z.string().default(() => randomUUID());

function reverseKeys(value) {
  if (Array.isArray(value)) return value.map(reverseKeys);
  if (!isRecord(value)) return value;
  const entries = Object.entries(value).map(([key, child]) => [key, reverseKeys(child)]);
  return Object.fromEntries(entries.toReversed());
}

/** A call as its approver sees it. */
async function proposal(schema, editable, input) {
  const tool = toolOf(schema, editable);
  const { args } = await parseArguments(tool, input);
  return { args, edit: (changes) => editArguments(tool, { input, args }, changes) };
}

describe('argsHash', () => {
  const tool = { name: 'pay', inputSchema: { type: 'object' } };

  it('is the SHA-256 of the canonical form of the tool, its schema and the arguments', () => {
    const canonical = '{"args":{"a":"é","b":1e+21},"inputSchema":{"type":"object"},"tool":"pay"}';
    assert.equal(argsHash(tool, { b: 1e21, a: 'é' }), `v1:${createHash('sha256').update(canonical).digest('hex')}`);
  });

  it('does not depend on the order of keys', () =>
    check(fc.property(jsonObject, (args) => argsHash(tool, args) === argsHash(tool, reverseKeys(args)))));

  it('changes with the tool, the schema or any argument', () =>
    check(
      fc.property(jsonObject, fc.string(), (args, key) => {
        const hashes = [
          argsHash(tool, args),
          argsHash({ ...tool, name: 'refund' }, args),
          argsHash({ ...tool, inputSchema: { type: 'object', required: [key] } }, args),
          argsHash(tool, { ...args, [key]: [args[key] ?? null] }),
        ];
        return new Set(hashes).size === hashes.length;
      }),
    ));
});

describe('readInput', () => {
  it('takes blank text as no arguments', () => {
    assert.deepEqual(readInput(' \n'), { args: {} });
  });

  it('refuses broken JSON, anything but an object, and more than 64 levels', () => {
    assert.match(readInput('{"a":').problem, /not valid JSON/);
    for (const text of ['[]', 'null', '1', '"{}"']) assert.match(readInput(text).problem, /must be a JSON object/);
    assert.deepEqual(readInput(JSON.stringify(nested(64))), { args: nested(64) });
    assert.match(readInput(JSON.stringify(nested(65))).problem, /64 levels/);
  });
});

describe('parseArguments', () => {
  it('gives a value that a JSON round trip leaves as it is', () => {
    const tool = toolOf(z.looseObject({}).transform((given) => ({ given, zero: -0, absent: undefined })));
    return check(
      fc.asyncProperty(jsonObject, async (input) => {
        const { args } = await parseArguments(tool, input);
        assert.deepEqual(JSON.parse(JSON.stringify(args)), args);
      }),
    );
  });

  it('refuses an output that JSON would change, and says where it is', async () => {
    for (const output of [new Date(0), NaN, Infinity, new Map(), new Set(), 1n, () => {}, [undefined]]) {
      const { problem } = await parseArguments(toolOf(z.object({ at: z.number().transform(() => output) })), { at: 1 });
      assert.match(problem, /^args\.at(\.0)? is not plain JSON/);
    }
    assert.match((await parseArguments(toolOf(z.object({}).transform(() => 'text')), {})).problem, /not plain JSON/);
  });

  it('names the wrong field, and reports a schema that throws', async () => {
    const throwing = z.object({}).refine(() => Promise.reject(new Error('lookup failed')));

    assert.match((await parseArguments(toolOf(z.object({ n: z.number() })), { n: '1' })).problem, /arguments: n: /);
    assert.match((await parseArguments(toolOf(throwing), {})).problem, /schema threw: lookup failed/);
  });
});

describe('editArguments', () => {
  const payment = z.object({ to: z.string(), amount: z.number().positive() });
  const proposed = { to: 'ann', amount: 10 };

  it('changes an editable field, also when the others are sent back unchanged', async () => {
    const { edit } = await proposal(payment, ['amount'], proposed);
    for (const changes of [{ amount: 5 }, { to: 'ann', amount: 5 }]) {
      assert.deepEqual(await edit(changes), { args: { to: 'ann', amount: 5 } });
    }
  });

  it('refuses a field that is not editable, and a value that the schema or JSON does not take', async () => {
    const { edit } = await proposal(payment, ['amount'], proposed);

    assert.equal((await edit({ amount: 5, to: 'bob' })).problem, 'to cannot be edited (editable: amount)');
    assert.match((await edit({ amount: -1 })).problem, /invalid arguments: amount/);
    assert.match((await edit({ amount: NaN })).problem, /args\.amount is not plain JSON/);
  });

  it('treats __proto__ and other inherited names as fields that are not editable', async () => {
    const { edit } = await proposal(payment.loose(), ['amount'], proposed);
    for (const text of ['{"__proto__":{"amount":1}}', '{"__proto__":{}}', '{"constructor":1}']) {
      assert.match((await edit(JSON.parse(text))).problem ?? 'accepted', /cannot be edited/, text);
    }
  });

  it('refuses an edit that the schema would transform again, or strip a part of', async () => {
    const schema = z.object({ cents, to: z.object({ name: z.string() }) });
    const { edit } = await proposal(schema, ['cents', 'to'], { cents: 10, to: { name: 'ann' } });

    assert.match((await edit({ cents: 500 })).problem, /"cents":50000.*not what you entered/);
    assert.match((await edit(JSON.parse('{"to":{"name":"bob","__proto__":{}}}'))).problem, /not what you entered/);
  });

  it('refuses an edit that would change a derived field', async () => {
    const schema = payment.transform((args) => ({ ...args, fee: args.amount / 10 }));
    const { edit } = await proposal(schema, ['amount'], proposed);

    assert.match((await edit({ amount: 50 })).problem, /"fee":5.*not what you entered/);
  });

  for (const [what, schema, input] of [
    ['a transformed field', payment.extend({ cents }), { cents: 3 }],
    ['a generated default', payment.extend({ id: generated, cents }), { cents: 3 }],
    [
      'a nested generated default',
      payment.extend({ meta: z.object({ id: generated, cents }) }),
      { meta: { cents: 3 } },
    ],
    ['a generated default in a list', payment.extend({ lines: z.array(z.object({ id: generated })) }), { lines: [{}] }],
    ['a field that a strict schema derived', payment.strict().transform((args) => ({ ...args, cc: args.to })), {}],
  ] as const) {
    it(`keeps ${what} as the approver saw it when another field is edited`, async () => {
      const { args, edit } = await proposal(schema, ['amount'], { ...proposed, ...input });
      assert.deepEqual(await edit({ amount: 5 }), { args: { ...args, amount: 5 } });
    });
  }

  it('keeps an earlier edit when the call is edited again', async () => {
    const call = { input: proposed, args: { to: 'ann', amount: 5 } };
    const edited = await editArguments(toolOf(payment, ['to', 'amount']), call, { to: 'bob' });

    assert.deepEqual(edited, { args: { to: 'bob', amount: 5 } });
  });

  it('gives exactly what was shown with what was entered, or refuses', async () => {
    const field = fc.constantFrom(
      z.number(),
      cents,
      z.number().transform(Math.abs),
      z.number().max(3).catch(0),
      z.number().transform(String),
    );
    const number = fc.integer({ min: -5, max: 5 });
    const edits = fc.dictionary(fc.constantFrom('a', 'b', 'id'), number, { maxKeys: 2 });
    const seen = new Set();

    await check(
      fc.asyncProperty(field, field, number, number, edits, async (a, b, x, y, changes) => {
        const { args, edit } = await proposal(z.object({ a, b, id: generated }), ['a', 'b'], { a: x, b: y });
        const result = await edit(changes);
        if (result.args) assert.deepEqual(result.args, { ...args, ...changes });
        seen.add(result.problem ? 'refused' : result.args === args ? 'unchanged' : 'edited');
      }),
    );
    assert.equal(seen.size, 3);
  });
});
