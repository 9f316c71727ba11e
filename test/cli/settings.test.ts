import assert from 'node:assert/strict';
import { z } from 'zod';
import { settings, tunableDesk } from '../settings/helpers.js';
import { assertFails, memberShell, shell } from './helpers.js';

describe("the commands for an agent's settings", () => {
  it('set, show and reset values, and tell of one that no longer fits', async () => {
    const lw = await tunableDesk({ settings: settings.extend({ tags: z.array(z.string()).default([]) }) });
    const { url, token } = await lw.serve();
    const [admin, member] = [shell({ LONGWATCH_URL: url, LONGWATCH_TOKEN: token }), await memberShell(lw)];
    const set = ['agents', 'set', 'desk'];

    const changed = await admin.json(...set, 'limit=50', 'sign_off=42', 'tags=["a=b"]');
    assert.deepEqual(changed.settings, { limit: 50, tone: 'plain', sign_off: '42', tags: ['a=b'] });
    const { stdout } = await member.run(...set, '--mine', 'sign_off=\x1b[2J');
    assert.match(
      stdout,
      /^limit +50 +an admin +10 +admins +The largest refund\n.*\nsign_off +\\\S+2J +you +Bye +each user$/m,
    );
    await assertFails(admin.run(...set, 'limit=many'), 'invalid_request', /settings.limit: must be a number/);
    await assertFails(admin.run(...set, 'limit'), 'invalid_request', /Write it like batch=20/);
    assert.equal((await member.json(...set, '--mine', '--reset')).settings.sign_off, '42');

    await lw.redeploy({ settings: z.object({ limit: z.int().max(20).default(10) }) });
    const shown = await admin.run('agents', 'settings', 'desk');
    assert.match(
      shown.stdout,
      /Notice: The value of limit .*at most 20.* The stored value is 50\. .*agents set desk --unset limit\n/,
    );
    assert.equal((await admin.json(...set, '--unset', 'limit', '--unset', 'tags')).settingNotices.length, 1);
    assert.match((await admin.run('agents', 'changes', 'desk')).stdout, /admin +everyone +limit +50 +not set/);
  });
});
