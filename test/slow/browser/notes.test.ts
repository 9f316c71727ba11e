import assert from 'node:assert/strict';
import { memoryLint } from '../../../agents/index.js';
import { scriptedModel } from '../../../testing/index.js';
import { clearSharedNotes, writer } from '../../notes/helpers.js';
import { emptyDatabase } from '../../passes/helpers.js';
import { afterTest } from '../../support/cleanup.js';
import { installation } from '../../support/longwatch.js';
import { assertAccessible, PHONE, shoot, signedIn } from './helpers.js';
import { needsChromium } from './chromium.js';

const MARKUP = '<img src="/missing.png"> **not bold**';

describe('notes in the console (scripted model)', () => {
  before(needsChromium);

  it("shows a lint's findings, whatever its name, in the list, on the note and together", async () => {
    const lw = await installation();
    await emptyDatabase(lw.db);
    const member = await writer({
      index: '[[plan]] [[office]]',
      'projects/plan': `# Plan\n\nSee [[budget]].\nThe office opens at 8.\n${MARKUP}\n`,
      office: 'The office opens at 9.',
    });
    const other = { path: 'office.md', line: 1 };
    const clash = { kind: 'contradiction', path: 'projects/plan.md', line: 4, other, reason: 'The hours differ.' };
    const { page } = await signedIn(lw, { user: member.id, path: '/notes/findings' });
    await page.getByText('No lint has run on them').waitFor();

    await lw.work({ agents: { tidy: memoryLint({ model: scriptedModel([JSON.stringify({ findings: [clash] })]) }) } });
    afterTest(() => lw.temporal.schedule.getHandle(`${lw.name}/tidy`).delete());
    await page.getByText('tidy checked 3 notes just now.').waitFor();
    await page.getByText('Line 3Dead link budget').waitFor();
    await page.getByText('Line 4Contradiction The hours differ. See office.md').waitFor();
    await shoot(page, 'notes-findings');
    await assertAccessible(page);

    await page.getByRole('link', { name: 'Yours' }).click();
    await page.getByRole('listitem').filter({ hasText: 'projects/plan.md' }).getByText('2 findings').waitFor();
    await assertAccessible(page);
    await shoot(page, 'notes-list');
    await page.getByRole('link', { name: 'plan.md' }).click();
    const text = page.getByRole('region', { name: 'Text' });
    await text.getByText(MARKUP).waitFor();
    assert.match(await text.innerText(), /See \[\[budget\]\]\.\s+Dead link budget\s+The office opens at 8/);
    assert.equal(await text.locator('img, strong').count(), 0);
    await shoot(page, 'notes-note');
    await assertAccessible(page);

    await page.getByRole('button', { name: 'Edit' }).click();
    await page.getByRole('textbox', { name: 'Text' }).fill('# Plan\n');
    await page.getByRole('button', { name: 'Save' }).click();
    await page.getByText('The note has changed since').waitFor();
    await page.getByRole('link', { name: 'lint', exact: true }).click();
    await page.getByRole('button', { name: 'Check now' }).click();
    await page.getByText('It found nothing wrong').waitFor();
  });

  it('keeps what was typed through a conflict and a visit to another page', async () => {
    const member = await writer({ plan: 'First.\n' });
    const { page } = await signedIn(await installation(), { user: member.id, path: '/notes', viewport: PHONE });
    const stored = async () => (await member.readNote({ path: 'plan' })).text;
    const editor = page.getByRole('textbox', { name: 'Text' });
    await page.getByRole('link', { name: 'plan.md' }).click();
    await page.getByRole('button', { name: 'Edit' }).click();
    await editor.fill('Mine.\n');
    await member.writeNote({ path: 'plan', text: 'First.\nTheirs.\n' });
    await page.goBack();
    await page.getByRole('link', { name: 'plan.md' }).click();

    await page.getByRole('button', { name: 'Save', exact: true }).click();
    await page.getByText('+Theirs.').waitFor();
    assert.deepEqual([await editor.inputValue(), await stored()], ['Mine.\n', 'First.\nTheirs.\n']);
    await shoot(page, 'notes-conflict');
    await assertAccessible(page);

    await member.deleteNote({ path: 'plan' });
    await page.getByRole('button', { name: 'Save mine over version 2' }).click();
    await page.getByRole('button', { name: 'Save it anew' }).click();
    await page.getByText('Version 4, written by you').waitFor();
    assert.equal(await stored(), 'Mine.\n');
  });

  it('makes, finds, deletes and restores a note with an awkward path', async () => {
    const path = 'a b/100%25 #1?&.md';
    const member = await writer({ taken: 'Here first.' });
    const { page } = await signedIn(await installation(), { user: member.id, path: '/notes/new' });
    const confirm = async (name: string) => {
      await page.getByRole('button', { name }).click();
      await page.getByRole('dialog').getByRole('button', { name }).click();
    };
    await page.getByLabel('Path').fill('Taken');
    await page.getByRole('textbox', { name: 'Text' }).fill('A zebra.');
    await page.getByRole('button', { name: 'Save' }).click();
    await page.getByText('There is a note at that path already').waitFor();
    await page.getByLabel('Path').fill(path);
    await page.getByRole('button', { name: 'Save' }).click();
    await page.getByRole('heading', { name: path }).waitFor();

    await page.goto('/notes');
    await page.getByRole('searchbox').fill('zeb');
    await page.getByText('A zebra.').waitFor();
    await page.getByRole('link', { name: '100%25' }).click();
    await confirm('Delete');
    await page.getByText('This note is deleted.').waitFor();
    await page.goto('/notes');
    await page.getByLabel('Deleted').click();
    await page.getByRole('link', { name: '100%25' }).click();
    await confirm('Restore');
    await page.getByText('Version 3, written by you').waitFor();
    await page.getByRole('link', { name: 'Version 1' }).click();
    await page.getByText('This is an earlier version.').waitFor();
    await shoot(page, 'notes-versions');
    await assertAccessible(page);
    assert.equal((await member.readNote({ path })).text, 'A zebra.');
  });

  it('lets a member read shared notes, and only an admin change them', async () => {
    const lw = await installation();
    afterTest(clearSharedNotes);
    await lw.client.writeNote({ scope: 'shared', path: 'handbook', text: 'For everyone.' });
    const { page } = await signedIn(lw, { user: (await writer()).id, path: '/notes/shared' });
    await page.getByRole('link', { name: 'handbook.md' }).waitFor();
    assert.equal(await page.getByRole('link', { name: /^New/ }).count(), 0);
    await page.getByRole('link', { name: 'handbook.md' }).click();
    await page.getByText('For everyone.').waitFor();
    assert.equal(await page.getByRole('main').getByRole('button').count(), 0);

    const admin = await signedIn(lw, { path: '/notes/shared/note?path=handbook' });
    await admin.page.getByRole('button', { name: 'Edit' }).click();
    await admin.page.getByRole('textbox', { name: 'Text' }).fill('Changed.');
    await admin.page.getByRole('button', { name: 'Save' }).click();
    await admin.page.getByRole('dialog').getByRole('button', { name: 'Save' }).click();
    await admin.page.getByText('Version 2, written by you').waitFor();
    assert.equal((await lw.client.readNote({ scope: 'shared', path: 'handbook' })).text, 'Changed.');
  });
});
