import assert from 'node:assert/strict';
import { chownSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { migrateDatabase } from '../../../client/kernel/base/database.js';
import { call, desk, spyTool } from '../../support/longwatch.js';
import { until } from '../../support/until.js';
import { changed, ownCertificates, ownPostgres, pool, serversAt } from '../../support/deployment.js';

describe('Postgres over TLS (scripted model)', () => {
  const postgres = ownPostgres();
  const file = ownCertificates();
  let plain;
  const url = (search: string, hostname = 'localhost') => changed(plain, { search, hostname });
  const session = async (...args: Parameters<typeof url>) =>
    (await pool(url(...args))`select ssl, client_dn from pg_stat_ssl where pid = pg_backend_pid()`)[0];
  const refused = (databaseUrl: string, message: RegExp) =>
    assert.rejects(migrateDatabase({ databaseUrl }), (error) => {
      assert.equal(error.code, 'database_unreachable');
      assert.match(error.message, message);
      return !error.message.includes(new URL(plain).password);
    });

  before(async () => (plain = await postgres.emptyDatabase()));

  it('does not fall back to plain text when the server has none', async () => {
    await refused(url('sslmode=require'), /does not support SSL.*check sslmode/);
  });

  describe('once the server has it', () => {
    before(async () => {
      const { uid, gid } = statSync(postgres.dataFolder());
      for (const name of ['server.crt', 'server.key', 'ca.crt']) {
        writeFileSync(join(postgres.dataFolder(), name), readFileSync(file(name)), { mode: 0o600 });
        chownSync(join(postgres.dataFolder(), name), uid, gid);
      }
      const db = pool(plain);
      await db`alter system set ssl = on`;
      await db`alter system set ssl_ca_file = 'ca.crt'`;
      await db`select pg_reload_conf()`;
      await db.end();
      await until(() => session('sslmode=require').catch(() => false));
    });

    it('takes a job through an approval with verify-full, and listens over it too', async () => {
      const DATABASE_URL = url(`sslmode=verify-full&sslrootcert=${file('ca.crt')}`);
      const lw = await desk(
        [call('pay'), 'Paid.'],
        { tools: { pay: spyTool().tool } },
        {},
        serversAt({ DATABASE_URL }),
      );
      const id = await lw.start();
      await lw.answer((await lw.parked(id))[0], 'approve');

      assert.equal((await lw.ended(id)).output, 'Paid.');
      const sessions = await lw.db`
        select ssl, query from pg_stat_ssl join pg_stat_activity using (pid) where datname = current_database()
        and backend_type = 'client backend'`;
      assert.ok(sessions.every(({ ssl }) => ssl));
      assert.ok(sessions.some(({ query }) => query.startsWith('listen')));
    });

    it('encrypts as sslmode says, and shows a client certificate', async () => {
      assert.equal((await session('sslmode=disable')).ssl, false);
      assert.equal((await session('sslmode=require', '127.0.0.1')).ssl, true);
      assert.equal((await session(`sslmode=verify-ca&sslrootcert=${file('ca.crt')}`, '127.0.0.1')).ssl, true);
      const pair = `sslcert=${file('client.crt')}&sslkey=${file('client.key')}`;
      assert.equal((await session(`sslmode=require&${pair}`)).clientDn, '/CN=client');
    });

    it('refuses a wrong CA or host, and says what to check', async () => {
      for (const mode of ['verify-full', 'verify-ca', 'require'])
        await refused(url(`sslmode=${mode}&sslrootcert=${file('stranger.crt')}`), /certificate.*sslrootcert names/);
      await refused(url('sslmode=verify-full'), /certificate.*sslrootcert names/);
      await refused(url(`sslmode=verify-full&sslrootcert=${file('ca.crt')}`, '127.0.0.1'), /altnames.*the host/);
    });

    it('refuses parameters that would check less than they seem to, or that mean nothing', async () => {
      await refused(url(`sslmode=verify_full&sslrootcert=${file('ca.crt')}`), /unknown sslmode.*verify-full/);
      await refused(url(`sslmode=verify-ca&sslcert=${file('client.crt')}`), /no sslrootcert/);
      await refused(url(`sslmode=verify-full&sslrootcert=${file('none.crt')}`), /cannot be read.*none\.crt/);
      await refused(url('pgbouncer=true'), /"pgbouncer".*correct DATABASE_URL/);
    });
  });
});
