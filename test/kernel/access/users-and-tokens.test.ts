import assert from 'node:assert/strict';
import { shell } from '../../cli/helpers.js';
import { uniqueName } from '../../support/longwatch.js';
import { caller, idleDesk, served, session } from '../http/helpers.js';

describe('lists of users and tokens', () => {
  it('finds users by a part of their id or by all of it, in any letter case', async () => {
    const { client } = await idleDesk();
    const end = uniqueName('-');
    for (const name of ['Émile', 'émile', 'émile2', 'a_b', 'axb']) await client.createUser({ id: name + end });
    const found = async (query) => (await client.listUsers(query)).items.map(({ id }) => id.replace(end, ''));

    assert.deepEqual(await found({ search: 'ÉMIL' }), ['émile2', 'émile', 'Émile']);
    assert.deepEqual(await found({ id: `ÉMILE${end}` }), ['émile', 'Émile']);
    assert.deepEqual(await found({ search: `A_B${end}` }), ['a_b']);
    const { next } = await client.listUsers({ search: 'émil', limit: 2 });
    assert.deepEqual(await found({ search: 'émil', cursor: next }), ['Émile']);
    await assert.rejects(found({ search: '\0' }), { code: 'invalid_request' });
  });

  it('marks the token that a session came from, whose revoking ends that session and nothing that it made', async () => {
    const { admin, member } = await served(await idleDesk());
    const { url } = member;
    const first = await session(url, { token: member.token });
    const linked = await session(url, {
      code: new URL((await first.post('/api/session/links')).body.url).hash.slice(1),
    });
    const made = caller({ url, token: (await linked.post('/api/tokens', { label: 'made' })).body.token });
    const job = (await linked.post('/api/jobs', { agent: 'desk', prompt: 'Go.' })).body.id;
    const tokensOf = async (who) => (await who.get(`/api/tokens?user=${member.id}`)).body.items;
    const marks = async (who) => (await tokensOf(who)).map(({ current }) => current);
    assert.deepEqual(
      [await marks(linked), await marks(made), await marks(admin)],
      [
        [false, true],
        [true, false],
        [false, false],
      ],
    );

    await admin.delete(`/api/tokens/${(await tokensOf(admin))[1].id}`);

    for (const who of [member, first, linked]) assert.equal((await who.get('/api/me')).status, 401);
    assert.equal((await made.get(`/api/jobs/${job}`)).body.status, 'running');
  });

  it('warns at the command line of an id that differs only by case, and disables and enables a user', async () => {
    const lw = await idleDesk();
    const { url, token } = await lw.serve();
    const cli = shell({ LONGWATCH_URL: url, LONGWATCH_TOKEN: token });
    const { id } = await lw.client.createUser({ id: uniqueName('u') });

    const [added, disabled, tokens] = await Promise.all([
      cli.run('users', 'add', id.toUpperCase()),
      cli.json('users', 'disable', id),
      cli.run('tokens'),
    ]);
    assert.match(added.stdout, /\nlw_/);
    assert.match(added.stderr, new RegExp(`there is also a user ${id}\\.`));
    assert.equal(disabled.disabled, true);
    assert.equal(tokens.stdout.match(/ yes\b/g).length, 1);
    assert.match((await cli.run('users', '--search', id)).stdout, /^USER.*\n.* enabled\n.* disabled\n$/);
    assert.equal((await cli.json('users', 'enable', id)).disabled, false);
  });
});
