import assert from 'node:assert/strict';
import { isTransient } from '../../../store/kernel/base/database.js';
import { transact, write } from '../../../store/kernel/base/transactions.js';
import { uniqueName } from '../../support/longwatch.js';
import { sharedServers } from '../../support/servers.js';

const addUser = (sql, id) => sql`insert into longwatch.users (id, role, time_zone) values (${id}, 'member', 'UTC')`;
const find = (sql, id) => sql`select from longwatch.users where id = ${id}`;

describe('writes that are not waited for', () => {
  it('are seen by the next query, and commit', async () => {
    const [{ db }, id] = [await sharedServers(), uniqueName()];
    const seen = await transact(db, async (sql) => (await write(sql, addUser(sql, id)), find(sql, id)));
    assert.deepEqual([seen.length, (await find(db, id)).length], [1, 1]);
  });

  for (const isLast of [true, false])
    it(`commit nothing and give their own error when one fails ${isLast ? 'last' : 'before a read'}`, async () => {
      const [{ db }, id] = [await sharedServers(), uniqueName()];
      const failing = transact(db, async (sql) => {
        await write(sql, addUser(sql, id));
        await write(sql, sql`do $$ begin raise deadlock_detected; end $$`);
        if (!isLast) await find(sql, id);
      });
      await assert.rejects(failing, (error) => error.code === '40P01' && isTransient(error));
      assert.equal((await find(db, id)).length, 0);
    });
});
