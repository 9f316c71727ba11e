import assert from 'node:assert/strict';
import { installation } from '../support/longwatch.js';
import { assertAccessible, shoot, signedIn } from './helpers.js';

describe('signing in to the console (scripted model)', () => {
  it('opens the inbox with a session', async () => {
    const { page } = await signedIn(await installation());
    await page.getByRole('heading', { name: 'Inbox', exact: true }).waitFor();
    assert.equal(await page.evaluate('document.cookie'), '');
    await shoot(page, 'inbox');
    await assertAccessible(page);
  });
});
