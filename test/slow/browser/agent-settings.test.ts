import assert from 'node:assert/strict';
import { z } from 'zod';
import { postgresDoctor } from '../../../agents/index.js';
import { settings, tunableDesk } from '../../settings/helpers.js';
import { installation } from '../../support/longwatch.js';
import { deadAddress } from '../../support/ports.js';
import { needsChromium } from './chromium.js';
import { assertAccessible, PHONE, shoot, signedIn } from './helpers.js';

const ALL_KINDS = settings.extend({
  dryRun: z.boolean().default(false).describe('Only say what it would do'),
  queues: z.array(z.string()).default(['billing']),
  hours: z.object({ from: z.int(), to: z.int() }).default({ from: 9, to: 17 }).meta({ title: 'Opening <b>hours' }),
  nickname: z.string().min(1).optional(),
});

describe("the form for an agent's settings", () => {
  needsChromium();

  it('saves each kind of value, shows errors by field, and goes back to a default', async () => {
    const lw = await tunableDesk({ settings: ALL_KINDS });
    const { page } = await signedIn(lw, { path: '/agents/desk' });
    const form = page.getByRole('form', { name: 'Settings for everyone' });
    const field = (name: string) => form.getByLabel(name, { exact: true });
    const save = () => form.getByRole('button', { name: 'Save' }).click();
    const stored = async () => (await lw.client.getAgent('desk')).settings;

    await field('Limit').fill('10k');
    await field('Sign off').fill('Bye!');
    await field('Dry run').selectOption('Yes');
    await field('Queues').fill('billing\n refunds \n');
    await field('Opening <b>hours').fill('{ "from": 8, "to": 18 }');
    await field('Nickname').fill('42');
    await save();
    await form.getByText('Limit: must be a number.').waitFor();
    await form.getByText('Sign off: must not shout.').waitFor();
    await form.locator('input:focus[aria-invalid="true"]').waitFor();
    assert.equal(await form.locator('[aria-invalid="true"]').count(), 2);
    assert.equal((await stored()).dryRun, false);
    await assertAccessible(page);
    await shoot(page, 'agent-settings-errors');

    // Someone else's change shows in its own field, leaves the typing alone, and is not undone by the save.
    await lw.set({ tone: 'warm' });
    await form.getByRole('button', { name: 'Use the default for Tone' }).waitFor();
    await field('Limit').fill('25');
    await field('Sign off').fill('Regards');
    await field('Sign off').press('Enter');
    await form.getByText('Saved.', { exact: true }).waitFor();
    const saved = {
      limit: 25,
      tone: 'warm',
      sign_off: 'Regards',
      dryRun: true,
      queues: ['billing', 'refunds'],
      hours: { from: 8, to: 18 },
    };
    assert.deepEqual(await stored(), { ...saved, nickname: '42' });

    await form.getByRole('button', { name: 'Use the default for Limit' }).click();
    assert.equal(await field('Limit').inputValue(), '10');
    await field('Nickname').fill('');
    await save();
    await form.getByText('Saved.', { exact: true }).waitFor();
    assert.deepEqual(await stored(), { ...saved, limit: 10 });
    assert.equal((await lw.client.getAgent('desk')).settingFields[0].everyone, null);

    await page.getByText('Earlier changes').click();
    await page.getByText('admin reset limit for everyone. It was 25.').waitFor();
    await assertAccessible(page);
    await shoot(page, 'agent-settings');
  });

  it('lets a member change only their own values, and reset one that no longer fits', async () => {
    const lw = await tunableDesk();
    await lw.set({ limit: 50, sign_off: 'Regards' });
    await lw.ann.overrideAgent('desk', { settings: { tone: 'warm' } });
    await lw.redeploy({
      settings: settings.extend({ tone: z.enum(['plain', 'dry']).default('plain').meta({ perUser: true }) }),
    });
    const { page } = await signedIn(lw, { user: lw.member, path: '/agents/desk', viewport: PHONE });
    const form = page.getByRole('form', { name: 'Settings for you' });

    await page.getByText(/Your value for tone no longer fits.* The stored value is warm\./).waitFor();
    assert.equal(await page.getByRole('form', { name: 'Settings for everyone' }).count(), 0);
    assert.equal(await page.locator('.agents-fields dd').innerText(), '50');
    assert.equal(await form.getByLabel('Sign off', { exact: true }).inputValue(), 'Regards');
    await assertAccessible(page);
    await shoot(page, 'agent-settings-member');

    await page.getByRole('button', { name: 'Reset tone' }).click();
    await page.getByText(/no longer fits/).waitFor({ state: 'detached' });
    await form.getByLabel('Sign off', { exact: true }).fill('Ciao');
    await form.getByRole('button', { name: 'Save' }).click();
    await form.getByText("Everyone's: Regards").waitFor();
    await form.getByText('Saved.', { exact: true }).waitFor();
    assert.deepEqual((await lw.ann.getAgent('desk')).settings, { limit: 50, tone: 'plain', sign_off: 'Ciao' });
  });

  it("has the doctor's thresholds", async () => {
    const lw = await installation();
    await lw.work({ agents: { doctor: postgresDoctor({ url: `postgres://${await deadAddress()}/none` }) } });
    const { page } = await signedIn(lw, { path: '/agents/doctor' });

    await page.getByLabel('Runaway query').fill('soon');
    await page.getByLabel('Runaway query', { exact: true }).press('Enter');

    await page.getByText(/Runaway query: must be a duration from 1ms to 365d/).waitFor();
    await assertAccessible(page);
    await shoot(page, 'agent-settings-doctor');
  });
});
