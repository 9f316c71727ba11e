import assert from 'node:assert/strict';
import type { Page } from 'playwright-core';
import { idleDesk } from '../../kernel/http/helpers.js';
import { emptyDatabase } from '../../passes/helpers.js';
import { afterTest } from '../../support/cleanup.js';
import { installation } from '../../support/longwatch.js';
import { needsChromium } from './chromium.js';
import { assertAccessible, shoot, signedIn } from './helpers.js';

const button = (within, name: string) => within.getByRole('button', { name, exact: true });
const rows = (page: Page, name: string) => page.getByRole('list', { name }).getByRole('listitem');

describe('managing users in the console', () => {
  before(needsChromium);

  it('finds one of 10,000 users, warns of a twin, and disables, enables, revokes and deletes', async () => {
    await emptyDatabase((await installation()).db);
    const lw = await idleDesk();
    afterTest(() => emptyDatabase(lw.db));
    await lw.client.createUser({ id: 'ann' });
    await lw.db`insert into longwatch.users (id, role, time_zone) select 'user-' || n, 'member', 'UTC' from generate_series(1, 10000) n`;
    const ann = await signedIn(lw, { user: 'ann', path: '/settings' });
    const { page } = await signedIn(lw, { path: '/settings/users' });
    const dialog = page.getByRole('dialog');
    await button(page, 'Show more').waitFor();
    await page.getByLabel('Search the users').fill('A');
    await button(page, 'Edit ann').waitFor();
    assert.deepEqual(await rows(page, 'Users').last().getByRole('button').allTextContents(), ['Edit']);

    await button(page, 'Add a user').click();
    await page.getByLabel('User id').fill('Ann');
    await page.keyboard.press('Enter');
    await dialog.getByText('There is already a user ann.').waitFor();
    await assert.rejects(lw.client.getUser('Ann'), { code: 'unknown_user' });
    await button(dialog, 'Add anyway').click();
    await button(dialog, 'Done').click();

    await button(page, 'Disable ann').click();
    await page.getByText('Deliveries to their webhooks are refused').waitFor();
    await shoot(page, 'users-disable', { fullPage: false });
    await button(dialog, 'Disable').click();
    await page.getByText('Disabled', { exact: true }).waitFor();
    await ann.page.getByRole('heading', { name: 'Sign in' }).waitFor();
    await ann.page.getByLabel('Token').fill(ann.token);
    await ann.page.keyboard.press('Enter');
    await ann.page.getByText(/user ann is disabled/).waitFor();
    await shoot(page, 'users');
    await assertAccessible(page);
    await button(page, 'Enable ann').click();
    await button(dialog, 'Enable').click();
    await button(page, 'Disable ann').waitFor();

    await page.getByRole('link', { name: 'Tokens of ann', exact: true }).click();
    await rows(page, 'Tokens').first().getByRole('button').click();
    await dialog.getByText('To lock this person out, disable them.').waitFor();
    await button(dialog, 'Revoke').click();
    await rows(page, 'Tokens').nth(1).waitFor({ state: 'detached' });
    assert.equal((await fetch(`${ann.url}/api/me`, { headers: { authorization: `Bearer ${ann.token}` } })).status, 401);
    await page.getByRole('link', { name: 'Back to the users' }).click();

    await button(page, 'Delete ann').click();
    await page.getByLabel('Type ann to confirm').fill('Ann');
    assert.equal(await button(dialog, 'Delete').getAttribute('aria-disabled'), 'true');
    await shoot(page, 'users-delete', { fullPage: false });
    await assertAccessible(page);
    await page.getByLabel('Type ann to confirm').fill('ann');
    await page.keyboard.press('Enter');
    await page.getByText('ann is deleted.').waitFor();
    assert.deepEqual(
      (await lw.client.listUsers({ id: 'ann' })).items.map(({ id }) => id),
      ['Ann'],
    );

    await page.goto('/settings/tokens');
    await rows(page, 'Tokens').filter({ hasText: 'In use in this browser' }).getByRole('button').click();
    await dialog.getByText('this signs you out').waitFor();
    await shoot(page, 'users-revoke', { fullPage: false });
    await button(dialog, 'Revoke').click();
    await page.getByRole('heading', { name: 'Sign in' }).waitFor();
    await assertAccessible(page);
  });
});
