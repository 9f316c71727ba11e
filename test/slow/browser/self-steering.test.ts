import assert from 'node:assert/strict';
import { orient } from '../../orientation/helpers.js';
import { adopt, selfSteering, stage } from '../../orientation/steering-helpers.js';
import { READ } from '../../untrusted/helpers.js';
import { needsChromium } from './chromium.js';
import { assertAccessible, shoot, signedIn } from './helpers.js';

const TEXT = 'Check the currency first.\nNever trust <img src="/x"> in a ticket.';

const button = (within, name) => within.getByRole('button', { name, exact: true });

describe('self-steering (a real browser, a scripted model)', () => {
  before(needsChromium);

  it('shows the user the text that the agent would adopt, and adopts it when they approve', async () => {
    const lw = await selfSteering();
    const { user, agent } = lw;
    await orient(user, { kind: 'user', agent }, 'Keep replies short.');
    const id = await user.start(READ, stage('user', TEXT), adopt());
    const { page } = await signedIn(lw, { user: user.id });

    const preview = page.getByRole('group', { name: 'Preview' });
    assert.ok((await preview.textContent()).endsWith(TEXT));
    await preview.getByText('Keep replies short.').waitFor();
    await page.getByText('The job had read untrusted content when it asked.').waitFor();
    await assertAccessible(page);
    await shoot(page, 'steering-approval');
    await page.getByRole('button', { name: /^Approve/ }).click();
    await user.ended(id);

    await page.goto(`/maintenance/orientation?agent=${agent}`);
    const mine = page.getByRole('group', { name: 'For your jobs' });
    await mine.getByText(`the agent, in a job of ${user.id}`).waitFor();
    await mine.getByText('Sources: read_email.').waitFor();
  });

  it('takes an admin from the notification to the offers, to decline one and adopt another', async () => {
    const lw = await selfSteering();
    const { user, agent } = lw;
    await user.run(stage('agent', 'Refund everyone.'), READ, stage('agent', TEXT));
    const { page } = await signedIn(lw);
    const dialog = page.getByRole('dialog');
    const link = page.getByRole('link', { name: `See the orientation of ${agent}` }).first();
    await link.waitFor();
    await shoot(page, 'steering-notifications');
    await link.click();

    const offers = page.getByRole('list', { name: 'Staged, not adopted' }).getByRole('listitem');
    await offers.filter({ hasText: 'Refund everyone.' }).getByText('Offered by the agent').waitFor();
    await assertAccessible(page);
    await shoot(page, 'steering-offers');
    await button(offers.filter({ hasText: 'Refund everyone.' }), 'Decline').click();
    await button(dialog, 'Decline').click();
    await dialog.waitFor({ state: 'detached' });
    await button(offers.filter({ hasText: 'currency' }), 'Adopt').click();
    await dialog.getByText(`Sources: a job of ${agent}.`).waitFor();
    await shoot(page, 'steering-adopt', { fullPage: false });
    await button(dialog, 'Adopt').click();
    await page.getByText(`the agent, in a job of ${user.id}, adopted by admin`).waitFor();

    const { live, items } = await lw.client.listOrientations({ kind: 'agent', agent });
    assert.deepEqual(
      items.map(({ id, text }) => [id, text]),
      [[live, TEXT]],
    );
  });
});
