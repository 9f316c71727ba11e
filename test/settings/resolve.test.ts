import assert from 'node:assert/strict';
import fc from 'fast-check';
import { z } from 'zod';
import { loadJobSettings, loadSettingsOf } from '../../activities/settings/load.js';
import { postgresDoctor } from '../../agents/index.js';
import { prepareConfig } from '../../core/features.js';
import { checkAgainstJsonSchemas, findUnknownKeys } from '../../core/settings/declared.js';
import { pinOf, resolvePinned } from '../../activities/settings/pins.js';
import { resolveSettings, settingsOf } from '../../core/settings/resolve.js';
import { settingsStatus } from '../../core/settings/status.js';
import { check } from '../support/properties.js';

const prepared = (agent) =>
  prepareConfig({ agents: { a: { modelOptional: true, instructions: 'x', ...agent } } }, {}).agents.get('a');
const declared = (schema) => settingsOf(prepared({ settings: schema }));
const mine = { perUser: true };

describe('declaring settings', () => {
  it('refuses a schema that cannot work, with its path', () => {
    const many = Object.fromEntries(Array.from({ length: 101 }, (_, at) => [`f${at}`, z.int().default(1)]));
    const batch = { events: { batch: { setting: 'n' } } };
    for (const [agent, message] of [
      [{ settings: { n: 1 } }, /agents.a.settings: must be a zod 4 object/],
      [{ settings: z.object({ n: z.int() }) }, /agents.a.settings.n: needs a value/],
      [{ settings: z.object({ n: z.date().optional() }) }, /agents.a.settings.n: .*Use JSON types/],
      [{ settings: z.object({ 'a b': z.int().default(1) }) }, /needs another name/],
      [{ settings: z.object({ n: z.int().default(1).meta({ perUser: 'yes' }) }) }, /perUser must be true or false/],
      [
        { settings: z.object({ n: z.int().default(1) }).refine(({ n }) => n > 1, 'too few') },
        /its defaults do not pass it \(too few\)/,
      ],
      [{ settings: z.object(many) }, /at most 100/],
      [batch, /events.batch.setting: must name a field/],
      [{ ...batch, settings: z.object({ n: z.int().default(5) }) }, /events.batch.setting: must name a field/],
    ])
      assert.throws(() => prepared(agent), { code: 'config_invalid', message });
  });

  it("finds the user's mark wherever it is in the chain, and ignores it for an agent that runs once for everyone", () => {
    const settings = z.object({
      last: z.int().default(1).meta(mine),
      first: z.int().meta(mine).min(1).default(1),
      described: z.int().default(1).meta(mine).describe('Some'),
      piped: z
        .string()
        .default('a')
        .meta(mine)
        .transform((text) => text.length),
      optional: z.string().meta(mine).optional(),
      named: z
        .string()
        .meta({ ...mine, id: 'Named' })
        .default('x'),
      nullable: z.string().meta(mine).nullable().default(null),
      unmarked: z.int().default(1),
    });
    const marks = (agent) => prepared({ settings, ...agent }).info.declaredSettings.map(({ perUser }) => perUser);
    assert.deepEqual(marks({}), [...Array(7).fill(true), false]);
    assert.deepEqual(marks({ scope: 'instance' }), Array(8).fill(false));
    assert.equal(declared(settings).declared[5].schema.type, 'string');
  });

  it('makes no query for an agent that declares none', async () => {
    const sql = () => assert.fail('a query was made');
    assert.deepEqual(await loadJobSettings(sql, prepared({}), { id: 'job' }, 'call'), {});
    assert.deepEqual((await loadSettingsOf(sql, prepared({}), ['ann']))('ann'), {});
  });
});

describe('resolving settings', () => {
  const range = declared(
    z
      .object({
        min: z.int().min(0).default(1).meta(mine),
        max: z.int().default(5).meta(mine),
        words: z
          .string()
          .default('a b')
          .transform((text) => text.split(' ')),
      })
      .refine(({ min, max }) => min < max, 'min must be below max'),
  );
  const value = fc.oneof(fc.integer({ min: -2, max: 12 }), fc.constantFrom('x y', true, [], {}));
  const stored = fc.dictionary(fc.constantFrom('min', 'max', 'words', 'gone'), value, { noNullPrototype: true });

  it('always gives values that fit, reports each one that it leaves out, and agrees with what the API shows', () =>
    check(
      fc.property(stored, stored, (everyone, own) => {
        const resolved = resolveSettings(range, { everyone, mine: own });
        const { values, used, problems } = resolved;
        assert.ok(values.min >= 0 && values.min < values.max && Array.isArray(values.words));
        const kept = (given, unfit) => Object.entries(given).filter(([name]) => !unfit[name]);
        assert.deepEqual(used, Object.fromEntries([...kept(everyone, problems.everyone), ...kept(own, problems.mine)]));
        const shown = settingsStatus(range.declared, {
          everyone: { values: everyone, problems: problems.everyone, unchecked: [] },
          mine: { values: own, problems: problems.mine, unchecked: [] },
        });
        assert.deepEqual(range.schema.parse(shown.settings), values);
        const pinned = resolvePinned(range, pinOf(range, resolved));
        assert.deepEqual([pinned.values, pinned.changed], [values, []]);
      }),
      1000,
    ));

  it('keeps two values that fit only together, beside one that is wrong', () => {
    const settings = declared(
      z.object({ a: z.int().default(1), b: z.int().default(1), c: z.int().default(0) }).refine(({ a, b }) => a === b),
    );
    const { values, problems } = resolveSettings(settings, { everyone: { a: 2, c: 'x', b: 2 }, mine: {} });
    assert.deepEqual([values, Object.keys(problems.everyone)], [{ a: 2, b: 2, c: 0 }, ['c']]);
  });

  it('blames only the values that break a rule, and keeps a pair beside them', () => {
    const one = z.int().default(1);
    const settings = declared(
      z.object({ a: one, b: one, x: one, y: one }).refine(({ a, b, x, y }) => a === b && x < 5 && y < 5),
    );
    const blamed = (everyone) => Object.keys(resolveSettings(settings, { everyone, mine: {} }).problems.everyone);
    assert.deepEqual(blamed({ a: 2, b: 2, x: 9 }), ['x']);
    assert.deepEqual(blamed({ y: 9, a: 2, x: 9, b: 2 }), ['y', 'x']);
  });

  it('falls back when a transform throws', () => {
    const settings = declared(
      z.object({
        match: z
          .string()
          .default('a')
          .transform((text) => new RegExp(text)),
      }),
    );
    const { values, problems } = resolveSettings(settings, { everyone: { match: '(' }, mine: {} });
    assert.deepEqual(values, { match: /a/ });
    assert.match(problems.everyone.match, /its check failed \(Invalid regular expression/);
  });
});

describe('checking values without a worker', () => {
  it('finds a key that parsing would drop, at any depth, and none that it would keep', () => {
    const [a, b] = [z.object({ a: z.int().default(1) }), z.object({ b: z.int().optional() })];
    const tagged = z.discriminatedUnion('is', [a.extend({ is: z.literal('a') }), b.extend({ is: z.literal('b') })]);
    for (const [field, good, bad] of [
      [a, {}, { typo: 5 }],
      [a.meta({ id: 'A' }), { a: 2 }, { typo: 5 }],
      [a.transform((value) => value.a), { a: 2 }, { typo: 5 }],
      [z.array(a.nullable()), [{ a: 2 }, null], [{ typo: 5 }]],
      [z.record(z.string(), a), { any: {} }, { any: { typo: 5 } }],
      [z.looseObject({ a }), { a: {}, other: { x: 1 } }, { a: { typo: 5 } }],
      [a.and(b), { a: 1, b: 2 }, { a: 1, typo: 5 }],
      [tagged, { is: 'a', a: 1 }, { is: 'a', b: 1 }],
    ]) {
      const fields = declared(z.object({ o: field.optional() })).declared;
      assert.deepEqual(findUnknownKeys(fields, { o: good }), {});
      assert.ok(findUnknownKeys(fields, { o: bad }).o, JSON.stringify(bad));
    }
  });

  it("refuses a doctor's duration that is none", () => {
    const fields = declared(postgresDoctor({ url: 'postgres://localhost/unused' }).settings).declared;
    const values = { lockWait: 'banana', longTransaction: '5', slotIdle: '1.5 days', timeout: '500ms' };
    assert.deepEqual(Object.keys(checkAgainstJsonSchemas(fields, values)), ['lockWait', 'longTransaction']);
  });
});

describe('pinned settings after a deploy', () => {
  const afterDeploy = (before, after, everyone = {}) => {
    const [old, deployed] = [before, after].map((shape) => declared(z.object(shape)));
    const pin = pinOf(old, resolveSettings(old, { everyone, mine: {} }));
    return resolvePinned(deployed, JSON.parse(JSON.stringify(pin)));
  };
  const text = z.string();

  it('names each value that cannot be kept', () => {
    const pattern = (flags) => text.default('a').transform((source) => new RegExp(source, flags));
    for (const [before, after, stored] of [
      [{ n: text.optional() }, { n: text.default('prod') }],
      [{ n: text.default('a') }, { renamed: text.default('a') }, { n: 'b' }],
      [{ n: text.transform(Number).default(1) }, { n: text.transform(Number).default(2) }],
      [{ n: pattern('') }, { n: pattern('i') }],
      [{ n: text.default('a') }, { n: text.max(1).default('a') }, { n: 'long' }],
    ])
      assert.deepEqual(afterDeploy(before, after, stored).changed, ['n']);
  });

  it('keeps the values when a default changes or is a function, and when a setting is added or reworded', () => {
    let count = 0;
    const counted = z.int().default(() => count++);
    const doubled = z
      .int()
      .transform((n) => n * 2)
      .default(1);
    const { values, changed } = afterDeploy(
      { n: z.int().default(1), counted, doubled },
      { n: z.int().default(2).describe('New words'), counted, doubled, added: text.default('a') },
    );
    assert.deepEqual([changed, values.n, values.doubled, values.added], [[], 1, 1, 'a']);
  });
});
