import assert from 'node:assert/strict';
import { z } from 'zod';
import { nested } from '../support/properties.js';
import { until } from '../support/until.js';
import { DEFAULTS, settings, tunableDesk } from './helpers.js';

describe('changing declared settings', () => {
  it("gives tools a user's value over everyone's, and that over the default, with no restart", async () => {
    const lw = await tunableDesk();
    assert.deepEqual((await lw.seen()).values, DEFAULTS);

    await lw.set({ limit: 20, sign_off: 'Regards' });
    const status = await lw.ann.overrideAgent('desk', { settings: { sign_off: 'Ciao\0', tone: 'warm' } });

    const hers = { limit: 20, tone: 'warm', sign_off: 'Ciao\0' };
    assert.deepEqual([status.settings, (await lw.seen(lw.ann)).values], [hers, hers]);
    assert.deepEqual(status.settingFields[2], {
      name: 'sign_off',
      schema: { type: 'string', default: 'Bye' },
      perUser: true,
      default: 'Bye',
      everyone: 'Regards',
      mine: 'Ciao\0',
    });
    const others = { limit: 20, tone: 'plain', sign_off: 'Regards' };
    assert.deepEqual([(await lw.client.getAgent('desk')).settings, (await lw.seen()).values], [others, others]);

    const reset = await lw.ann.overrideAgent('desk', { settings: { sign_off: null } });
    assert.deepEqual(reset.settings, { ...others, tone: 'warm' });
    await lw.set(null);
    assert.deepEqual((await lw.seen(lw.ann)).values, { ...DEFAULTS, tone: 'warm' });
  });

  it('refuses over HTTP what does not fit, refinements included, by field, and changes nothing', async () => {
    const lw = await tunableDesk();
    const { url, token } = await lw.serve();
    const patch = async (body) => {
      const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
      const response = await fetch(`${url}/api/agents/desk`, { method: 'PATCH', headers, body: JSON.stringify(body) });
      return { status: response.status, ...(await response.json()) };
    };

    const { status, error } = await patch({ settings: { limit: 101, tone: 'warm', sign_off: 'Bye!' } });
    assert.deepEqual([status, error.code], [400, 'invalid_request']);
    assert.deepEqual(error.details, { 'settings.limit': 'must be at most 100', 'settings.sign_off': 'must not shout' });
    assert.match(
      (await patch({ settings: { limt: 1 } })).error.message,
      /no such setting; its settings are limit, tone/,
    );
    assert.equal((await patch({ settings: { constructor: null } })).status, 400);
    assert.equal((await patch({ settings: [] })).status, 400);
    assert.equal((await patch({ settings: { sign_off: 'x'.repeat(40_000) } })).error.code, 'too_large');
    // The agent has no passes to disable, so the value that comes with that is not stored either.
    assert.equal((await patch({ enabled: false, settings: { limit: 5 } })).error.code, 'not_scheduled');
    await assert.rejects(lw.set({ limit: nested(100) }), { code: 'too_deep' });
    await assert.rejects(lw.set({ limit: Number.NaN }), /settings.limit: must be plain JSON/);

    assert.deepEqual((await patch({ settings: {} })).settings, DEFAULTS);
    assert.deepEqual([...(await lw.db`select from longwatch.setting_proposals`)], []);
  });

  it('lets a member change only their own values, and only of the settings that are marked as theirs', async () => {
    const lw = await tunableDesk();
    await assert.rejects(lw.ann.updateAgent('desk', { settings: { tone: 'warm' } }), { code: 'forbidden' });
    await assert.rejects(lw.ann.overrideAgent('desk', { settings: { tone: 'warm', limit: 99 } }), {
      code: 'forbidden',
    });
    assert.deepEqual((await lw.ann.getAgent('desk')).settings, DEFAULTS);
  });

  it('keeps every field when many are changed at once', async () => {
    const names = ['a', 'b', 'c', 'd', 'e', 'f'];
    const shape = names.map((name) => [name, z.int().default(0).meta({ perUser: true })]);
    const lw = await tunableDesk({ settings: z.object(Object.fromEntries(shape)) });

    await Promise.all(
      names.flatMap((name) => [lw.set({ [name]: 1 }), lw.ann.overrideAgent('desk', { settings: { [name]: 2 } })]),
    );

    const { settingFields } = await lw.ann.getAgent('desk');
    assert.deepEqual(
      settingFields.map(({ everyone, mine }) => [everyone, mine]),
      names.map(() => [1, 2]),
    );
  });

  it("checks a rule over two fields, and tells a user when an admin's change breaks theirs", async () => {
    const range = z
      .object({ min: z.int().default(1).meta({ perUser: true }), max: z.int().default(10) })
      .refine(({ min, max }) => min < max, 'min must be below max');
    const lw = await tunableDesk({ settings: range });

    await assert.rejects(lw.set({ min: 20 }), /settings.min: min must be below max/);
    await lw.set({ min: 20, max: 30 });
    await assert.rejects(lw.set({ max: 15 }), /min must be below max/);
    await lw.ann.overrideAgent('desk', { settings: { min: 25 } });
    await lw.set({ max: 22 });

    assert.deepEqual((await lw.seen(lw.ann)).values, { min: 20, max: 22 });
    const notice = await until(async () => (await lw.ann.getAgent('desk')).settingNotices[0]);
    assert.deepEqual([notice.name, notice.whose, notice.value], ['min', 'mine', 25]);
  });

  it('refuses one of two changes at once that fit only apart, and a misspelt key inside a value', async () => {
    const shape = {
      min: z.int().default(1),
      max: z.int().default(10),
      o: z.object({ a: z.int().optional() }).optional(),
    };
    const lw = await tunableDesk({
      settings: z.object(shape).refine(({ min, max }) => min < max, 'min must be below max'),
    });

    const outcomes = await Promise.allSettled([lw.set({ min: 8 }), lw.set({ max: 5 })]);

    assert.deepEqual(
      outcomes.flatMap(({ reason }) => reason?.code ?? []),
      ['invalid_request'],
    );
    await assert.rejects(lw.set({ o: { typo: 5 } }), /settings.o: .*typo/);
  });

  it('checks against the published schema while no worker runs, and in full once one does', async () => {
    const lw = await tunableDesk();
    await lw.worker.stop();

    await assert.rejects(lw.set({ limit: 0, tone: 'rude' }), {
      details: { 'settings.limit': 'must be at least 1', 'settings.tone': 'must be plain or warm' },
    });
    const { settingNotices } = await lw.set({ limit: 7, sign_off: 'Bye!' });
    assert.deepEqual(
      settingNotices.map(({ name, message }) => [name, message.includes('not checked yet')]),
      [
        ['limit', true],
        ['sign_off', true],
      ],
    );

    await lw.deploy();
    const status = await lw.client.getAgent('desk');
    assert.deepEqual(status.settings, { ...DEFAULTS, limit: 7 });
    assert.equal(status.settingNotices.length, 1);
    assert.match(status.settingNotices[0].message, /sign_off for everyone no longer fits.*must not shout/);
  });

  it('falls back with a notice after a deploy, and has every value again after a rollback', async () => {
    const lw = await tunableDesk();
    await lw.set({ limit: 50, sign_off: 'Regards' });
    await lw.ann.overrideAgent('desk', { settings: { tone: 'warm' } });

    await lw.redeploy({ settings: z.object({ limit: z.int().max(20).default(5), tone: z.string().default('dry') }) });
    const status = await lw.ann.getAgent('desk');
    const { job, values } = await lw.seen(lw.ann);
    assert.deepEqual([status.settings, values], Array(2).fill({ limit: 5, tone: 'dry' }));
    const messages = status.settingNotices.map(({ message }) => message).toSorted();
    assert.equal(messages.length, 3);
    assert.match(
      messages.join('\n'),
      /limit .*must be at most 20.*\n.*sign_off .*no longer has.*\n.*tone .*only an admin/,
    );
    const logged = (await lw.ann.readLog(job)).items.filter(({ code }) => code === 'setting_ignored');
    assert.deepEqual(new Set(logged.map(({ message }) => message)), new Set(messages));
    // The values that do not fit neither block this change nor are lost by it.
    await lw.set({ tone: 'plain' });

    await lw.redeploy({ settings: undefined });
    assert.deepEqual((await lw.seen()).values, {});
    await lw.redeploy({ settings });
    const restored = await lw.ann.getAgent('desk');
    assert.deepEqual(
      [restored.settings, restored.settingNotices],
      [{ limit: 50, tone: 'warm', sign_off: 'Regards' }, []],
    );
  });

  it('resets a value whose setting is gone', async () => {
    const lw = await tunableDesk();
    await lw.set({ limit: 50 });
    await lw.redeploy({ settings: undefined });
    assert.equal((await lw.client.getAgent('desk')).settingNotices.length, 1);
    assert.deepEqual((await lw.set({ limit: null })).settingNotices, []);
  });

  it("records who changed what, shows a user's changes only to them, and deletes them with the user", async () => {
    const lw = await tunableDesk();
    const boss = (await lw.client.createUser({ id: `${lw.member}-boss`, role: 'admin' })).id;
    await lw.client.as(boss).updateAgent('desk', { settings: { limit: 20 } });
    await lw.set({ limit: 20 });
    await lw.set({ limit: null });
    await lw.ann.overrideAgent('desk', { settings: { tone: 'warm' } });
    const changes = async (client) =>
      (await client.listSettingChanges('desk')).items.map(({ by, whose, name, before, after }) => [
        by,
        whose,
        name,
        before,
        after,
      ]);

    assert.deepEqual(await changes(lw.ann), [[lw.member, 'mine', 'tone', null, 'warm']]);
    assert.deepEqual(await changes(lw.client), [
      ['admin', 'everyone', 'limit', 20, null],
      [boss, 'everyone', 'limit', null, 20],
    ]);

    await lw.client.deleteUser(lw.member);
    await lw.client.deleteUser(boss);
    await lw.client.createUser({ id: lw.member });
    assert.deepEqual([(await lw.ann.getAgent('desk')).settings, await changes(lw.ann)], [DEFAULTS, []]);
    assert.deepEqual((await changes(lw.client))[1], [null, 'everyone', 'limit', null, 20]);
  });
});
