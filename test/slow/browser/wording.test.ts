import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { notifyFromJob } from '../../../store/notifications/notifications.js';
import { outbox } from '../../notifications/helpers.js';
import { call, desk, installation, uniqueName } from '../../support/longwatch.js';
import { needsChromium } from './chromium.js';
import { assertAccessible, PHONE, shoot, signedIn } from './helpers.js';
import { button } from './inbox.js';

const newMember = async (lw) => (await lw.client.createUser({ id: uniqueName('u') })).id;

describe('the console for someone who is not an engineer (scripted model)', () => {
  before(needsChromium);

  it('asks before signing out discards a note, and keeps it if the answer is no', async () => {
    const lw = await installation();
    const { page } = await signedIn(lw, { user: await newMember(lw), path: '/notes/new', viewport: PHONE });
    const text = page.getByRole('textbox', { name: 'Text' });
    const settings = page.getByRole('link', { name: /^Settings/ });
    await text.fill('Half a thought');

    await settings.click();
    await button(page, 'Sign out').click();
    await page.getByRole('dialog').getByText('a new note').waitFor();
    await shoot(page, 'sign-out-unsaved', { fullPage: false });
    await assertAccessible(page);
    await button(page, 'Keep it').click();
    await page.goBack();
    assert.equal(await text.inputValue(), 'Half a thought');

    await settings.click();
    await button(page, 'Sign out').click();
    await button(page, 'Discard and sign out').click();
    await page.getByRole('heading', { name: 'Sign in' }).waitFor();
  });

  it('asks before a link, the Back button or closing a dialog discards a prompt', async () => {
    const lw = await desk(['Done.']);
    const job = await lw.start();
    await lw.ended(job);
    const { page } = await signedIn(lw, { path: `/jobs/${job}` });
    const [prompt, dialog] = [page.getByLabel('Prompt'), page.getByRole('dialog')];
    await button(page, 'Follow up').first().click();
    await prompt.fill('And another thing');
    await button(dialog, 'Cancel').click();
    await dialog.getByText('Closing this discards what you typed').waitFor();
    await prompt.press('s');
    await prompt.press('Escape');
    await dialog.getByText('Closing this discards what you typed').waitFor();
    await button(dialog, 'Cancel').click();
    await dialog.waitFor({ state: 'detached' });

    await page.evaluate(`history.pushState(null, '', '/agents/desk')`);
    await prompt.fill('A long request');
    for (const leave of [
      () => page.getByRole('link', { name: 'Notes' }).click(),
      () => page.evaluate('history.back()'),
    ]) {
      await leave();
      await button(dialog, 'Keep it').click();
      assert.deepEqual([new URL(page.url()).pathname, await prompt.inputValue()], ['/agents/desk', 'A long request']);
    }
    await page.evaluate('history.back()');
    await button(dialog, 'Discard and leave').click();
    await page.getByRole('heading', { name: 'Transcript' }).waitFor();
  });

  it('says why passes failed in words, and where to look', async () => {
    const lw = await outbox();
    const ann = await lw.person();
    const body = '3 passes in a row have failed, the last with model_quota. `longwatch show job_1` has the cause.';
    await lw.locked(ann.job.id, (sql, job) => notifyFromJob(sql, job, { title: 'Passes fail', body }, 'system'));
    const { page } = await signedIn(lw, { user: ann.id });

    const words =
      "3 passes in a row have failed. The account with the model's provider is out of credit. The job's page has the cause.";
    await page.getByText(words).waitFor();
  });

  it('names a wrong field in words, and sends a member to a page instead of a command', async () => {
    const lw = await installation();
    const user = await newMember(lw);
    const { page } = await signedIn(lw, { user, path: '/settings/channels' });
    await button(page, 'Add a channel').click();
    await page.getByLabel('Type').selectOption('webhook');
    await page.getByRole('dialog').getByLabel('URL').fill('ftp://localhost/hook');
    await button(page.getByRole('dialog'), 'Add').click();
    assert.match(await page.getByRole('alert').innerText(), /^The URL must be an http or https URL[^_]*again\.$/);

    await page.goto('/jobs/job_none');
    assert.doesNotMatch(await page.getByRole('alert').innerText(), /longwatch|unknown_job/);
    await page.goto('/maintenance/cases/case_none');
    assert.match(await page.getByRole('alert').innerText(), /The Maintenance page lists yours\.$/);
  });

  it('offers time zones by their current names, also where an old one is stored', async () => {
    const lw = await installation();
    const { id: user } = await lw.client.createUser({ id: uniqueName('u'), timeZone: 'Europe/Kiev' });
    const { page } = await signedIn(lw, { user, path: '/settings', timezoneId: 'Asia/Calcutta' });
    const zones = page.getByLabel('Time zone');

    assert.equal(await zones.inputValue(), 'Europe/Kyiv');
    const labels = await zones.locator('option').allTextContents();
    assert.deepEqual(labels.slice(0, 3), ['Europe/Kyiv', 'Asia/Kolkata', 'UTC']);
    assert.doesNotMatch(labels.join(), /Calcutta|Kiev|Saigon|Rangoon|Godthab/);
    await zones.selectOption('Asia/Ho_Chi_Minh');
    await button(page, 'Save').click();
    await button(page, 'Saved').waitFor();
    assert.equal((await lw.client.as(user).getUser()).timeZone, 'Asia/Ho_Chi_Minh');
  });

  it("names the zone of a time, and downloads a job's file", async () => {
    const lw = await desk([call('workspace_write', { path: 'out/réport.html', content: '<b>é</b>' }), 'Done.'], {
      workspace: true,
    });
    const job = await lw.start();
    await lw.ended(job);
    const { page } = await signedIn(lw, { path: `/jobs/${job}`, timezoneId: 'Asia/Kolkata' });

    await button(page, 'out/réport.html').click();
    const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Download 9 bytes').click()]);
    assert.deepEqual(
      [download.suggestedFilename(), readFileSync(await download.path(), 'utf8')],
      ['réport.html', '<b>é</b>'],
    );
    assert.match(await page.locator('time[title]').first().getAttribute('title'), /M GMT\+5:30$/);
  });
});
