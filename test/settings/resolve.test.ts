import assert from 'node:assert/strict';
import fc from 'fast-check';
import { z } from 'zod';
import { loadJobSettings, loadSettingsOf } from '../../activities/settings/load.js';
import { prepareConfig } from '../../core/features.js';
import { pinOf, resolvePinned, resolveSettings, settingsOf } from '../../core/settings/resolve.js';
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
      unmarked: z.int().default(1),
    });
    const marks = (agent) => prepared({ settings, ...agent }).info.declaredSettings.map(({ perUser }) => perUser);
    assert.deepEqual(marks({}), [true, true, true, true, true, false]);
    assert.deepEqual(marks({ scope: 'instance' }), Array(6).fill(false));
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
          everyone: { values: everyone, problems: problems.everyone },
          mine: { values: own, problems: problems.mine },
        });
        assert.deepEqual(range.schema.parse(shown.settings), values);
        assert.deepEqual(resolvePinned(range, pinOf(range, resolved)).values, values);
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

  it('pins a default that a deploy then changes', () => {
    const [before, after] = [1, 2].map((usual) => declared(z.object({ n: z.int().default(usual) })));
    const pin = pinOf(before, resolveSettings(before, { everyone: {}, mine: {} }));
    assert.deepEqual(resolvePinned(after, pin).values, { n: 1 });
  });
});
