import assert from 'node:assert/strict';
import { scriptedModel } from '../../../testing/index.js';
import { emptyDatabase } from '../../passes/helpers.js';
import { installation } from '../../support/longwatch.js';
import { needsChromium } from './chromium.js';
import { assertAccessible, shoot, signedIn } from './helpers.js';

const agent = (instructions = 'Help.') => ({ model: scriptedModel(['Hi.']), instructions });

describe('workers in the console (scripted model)', () => {
  before(needsChromium);

  it('follows a deploy, and deletes the agent that it retired', async () => {
    const lw = await installation();
    await emptyDatabase(lw.db);
    const { page } = await signedIn(lw, { path: '/settings/workers' });
    await page.getByText('No worker is running').waitFor();

    const old = await lw.work({ agents: { desk: agent(), digest: agent() } });
    await lw.work({ agents: { desk: agent('Help more.') } });
    await page.getByText('Workers are running different configs').waitFor();
    const older = page.getByRole('listitem').filter({ hasText: 'Older' });
    assert.match(
      await older.innerText(),
      /Agents: desk, digest\s+Differs .* in: agents\.desk\.instructions, agents\.digest/,
    );
    await shoot(page, 'settings-workers');
    await assertAccessible(page);

    await old.stop();
    await page.getByText('Workers are running different configs').waitFor({ state: 'detached' });
    await page.getByRole('button', { name: 'Delete digest' }).click();
    await shoot(page, 'settings-retired');
    await page.getByRole('dialog').getByRole('button', { name: 'Delete', exact: true }).click();
    await page.getByText('No retired agents').waitFor();
    assert.deepEqual((await lw.client.listRetiredAgents()).items, []);
  });
});
