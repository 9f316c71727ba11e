import assert from 'node:assert/strict';
import { obedientDesk, pay, payTool } from '../../kernel/access/helpers.js';
import { receiver } from '../../notifications/receivers.js';
import { afterTest } from '../../support/cleanup.js';
import { uniqueName } from '../../support/longwatch.js';
import { needsChromium } from './chromium.js';
import { assertAccessible, shoot, signedIn } from './helpers.js';

describe('notifications in the console (scripted model)', () => {
  before(needsChromium);

  it("tells an approver of a call that failed, and drops a channel's notices once they are untrue", async () => {
    const [role, hook] = [uniqueName('finance'), await receiver(() => 503)];
    const { tool } = payTool({ approval: { approvers: [role] }, run: () => Promise.reject(new Error('declined')) });
    const lw = await obedientDesk({ tools: { pay: tool } }, { notifications: { allowedHosts: [hook.url] } });
    const [ann, bob] = [await lw.person(), await lw.person(role)];
    afterTest(() => lw.db`delete from longwatch.channels where user_id = ${bob.id}`);
    const approval = await ann.parked(await ann.start(pay(1)));
    await bob.answer(approval, 'approve');

    const { page } = await signedIn(lw, { user: bob.id });
    await page.getByText('Unread: pay was approved, then failed').waitFor();
    assert.equal(await page.getByText('asks to run pay').count(), 0);
    await page.getByRole('link', { name: 'See the approval' }).click();
    await page.waitForURL(`**/approvals/${approval.id}`);

    const { id } = await bob.client.addChannel({ type: 'webhook', url: hook.url });
    const test = () => page.getByRole('button', { name: 'Test Webhook' }).click();
    async function testElsewhere(status: number) {
      hook.answer = () => status;
      await bob.client.testChannel(id);
      await page.getByText(status === 200 ? 'Working' : 'Failing', { exact: true }).waitFor();
    }
    await page.goto('/settings/channels');
    await test();
    await page.getByText('The test was not delivered.').waitFor();
    await testElsewhere(200);
    assert.equal(await page.locator('main .notice').count(), 0);
    await test();
    await page.getByText('The test was delivered.').waitFor();
    await testElsewhere(503);
    await testElsewhere(200);
    assert.equal(await page.locator('main .notice').count(), 0);

    await page.goto('/');
    await page.getByText('The test of your Webhook channel was not delivered.').first().waitFor();
    await shoot(page, 'notifications-inbox');
    await assertAccessible(page);
  });
});
