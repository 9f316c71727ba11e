import assert from 'node:assert/strict';
import { memoryLint } from '../../../agents/index.js';
import { NOTE_LIMITS } from '../../../core/notes/notes.js';
import { scriptedModel } from '../../../testing/index.js';
import { clearSharedNotes, writer } from '../../notes/helpers.js';
import { emptyDatabase } from '../../passes/helpers.js';
import { afterTest } from '../../support/cleanup.js';
import { installation } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';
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
    await page.getByText('An admin can set them up.').waitFor();

    await lw.work({ agents: { tidy: memoryLint({ model: scriptedModel([JSON.stringify({ findings: [clash] })]) }) } });
    afterTest(() => lw.temporal.schedule.getHandle(`${lw.name}/tidy`).delete());
    await page.getByText("The model's last check was just now.").waitFor();
    await page.getByText('Line 3Dead link budget').waitFor();
    await page.getByText('Line 4Contradiction The hours differ. See office.md').waitFor();
    await shoot(page, 'notes-findings');
    await assertAccessible(page);

    await page.getByRole('link', { name: 'Yours' }).click();
    await page.getByRole('listitem').filter({ hasText: 'projects/plan.md' }).getByText('2 findings').waitFor();
    await assertAccessible(page);
    await shoot(page, 'notes-list');
    await page.getByRole('link', { name: 'plan.md' }).click();
    await page.getByRole('link', { name: 'Source' }).click();
    const text = page.getByRole('region', { name: 'Source' });
    await text.getByText(MARKUP).waitFor();
    assert.match(await text.innerText(), /See \[\[budget\]\]\.\s+Dead link budget\s+The office opens at 8/);
    assert.equal(await text.locator('img, strong').count(), 0);
    await shoot(page, 'notes-note');
    await assertAccessible(page);

    await page.getByRole('button', { name: 'Edit' }).click();
    await page.getByRole('textbox', { name: 'Text' }).fill('# Plan\n');
    await page.getByRole('button', { name: 'Save' }).click();
    await page.getByRole('heading', { name: '2 findings' }).waitFor({ state: 'detached' });
    await page.getByRole('main').getByRole('link', { name: 'Notes' }).click();
    await page.getByRole('link', { name: 'Findings', exact: true }).click();
    await page.getByText('and the notes have changed since').waitFor();
    await page.getByRole('button', { name: 'Check now' }).click();
    await page.getByText('Nothing wrong was found', { exact: true }).waitFor();
    await page.getByRole('button', { name: 'Check now' }).click();
    await page.getByText('Nothing has changed since the last check.').waitFor();

    await member.deleteNote({ path: 'office' });
    await page.getByText('Dead link in an index office').waitFor();
    assert.equal(await page.getByText('Nothing has changed since').count(), 0);
    for (const path of ['index', 'projects/plan']) await member.deleteNote({ path });
    await page.getByText('No notes to check').waitFor();
    await page.getByRole('link', { name: 'Findings', exact: true }).waitFor();
    await page.getByRole('link', { name: 'Yours' }).click();
    await page.getByText('No notes yet').waitFor();
    assert.doesNotMatch(await page.getByRole('main').innerText(), /longwatch/);
    await assertAccessible(page);
  });

  it('lets a second admin run the first check of the shared notes, and keeps dead links in view as the model fails', async () => {
    const lw = await installation();
    await emptyDatabase(lw.db);
    afterTest(clearSharedNotes);
    await lw.client.createUser({ id: 'second', role: 'admin' });
    const failure = gate();
    const model = scriptedModel(async () => {
      await failure.opened;
      throw Object.assign(new Error('bad key'), { statusCode: 401 });
    });
    await lw.work({ agents: { shared: memoryLint({ scope: 'shared', model, passes: { retryDelay: '1h' } }) } });
    afterTest(() => lw.temporal.schedule.getHandle(`${lw.name}/shared`).delete());
    // The sweep of a new Schedule must be over, or it would start the first check.
    await until(
      async () => (await lw.db`select from longwatch.pass_states where due_at > now() and checking_by is null`).length,
    );
    await lw.client.writeNote({ scope: 'shared', path: 'index', text: '[[handbook]]' });

    const { page } = await signedIn(lw, { user: 'second', path: '/notes/findings' });
    await page.getByText('It has not finished a check yet.').waitFor();
    await page.getByRole('button', { name: 'Check now' }).click();
    await page.getByText('A check is running.').waitFor();
    await page.getByRole('button', { name: 'Checking…' }).waitFor();
    failure.open();
    await page.getByText("The model's part of the check failed. The agent's model is not set up correctly.").waitFor();
    await page.getByRole('button', { name: 'Check now' }).waitFor();
    await page.getByText('Dead link in an index handbook').waitFor();
    await page.getByRole('link', { name: 'Findings 1' }).waitFor();
    await shoot(page, 'notes-failed');
    await assertAccessible(page);
  });

  it('formats a note, follows its links, and creates the note of a dead one', async () => {
    const member = await writer({
      'daily/monday': [
        '---\ntags: [work, food]\nup: "[[Bistro]]"\n---',
        '# Monday',
        '**Lunch** at [[bistro#Wine|the corner]], see [the menu](../places/Caf%C3%A9.md) and ![[plan.pdf]].',
        '- [x] Read the [[Budget]]\n- [ ] Pay\u202e [here](https://example.com/pay)',
        '| Where | Cost |\n|-|-:|\n| [[Café|in a table]] | 12 |',
        '<img src="/missing.png"> ![a chart](https://example.com/chart.png) [run](javascript:alert(1))',
      ].join('\n\n'),
      'places/Café': `---\naliases: [Bistro]\n---\n${'A dish.\n\n'.repeat(80)}## Wine\n\nRed.`,
      deep: `${'>'.repeat(NOTE_LIMITS.noteBytes - 4)} end`,
      long: `${'A **line** that leads to [[deep]], and goes on for a while, as the lines of a long note do.\n\n'.repeat(2800)}# End`,
    });
    const { page } = await signedIn(await installation(), { user: member.id, path: '/notes/note?path=daily/monday' });
    const text = page.getByRole('region', { name: 'Text' });
    await text.getByRole('link', { name: 'in a table' }).waitFor();
    await text.getByRole('heading', { name: 'Monday' }).waitFor();
    assert.match(
      await text.getByRole('group', { name: 'Properties' }).innerText(),
      /^tags\s+work, food\s+up\s+Bistro$/,
    );
    assert.deepEqual(await text.locator('strong, mark').allInnerTexts(), ['Lunch', '\\u202e']);
    assert.match(await text.innerText(), /plan\.pdf \(attachment, not stored here\)[^]*<img src="\/missing.png">/);
    assert.equal(await text.locator('img, a[href^="javascript"]').count(), 0);
    await shoot(page, 'notes-formatted');
    await assertAccessible(page);

    await text.getByRole('link', { name: 'the corner' }).press('Enter');
    await page.getByRole('heading', { name: 'places/Café.md' }).waitFor();
    await until(() => page.evaluate('document.activeElement.textContent === "Wine" && scrollY > 1000'));
    await page.goBack();
    await text.getByRole('link', { name: 'the menu' }).click();
    await text.getByText('Red.').waitFor();
    await page.goBack();

    await text.getByRole('link', { name: 'create it as Budget.md' }).click();
    await page.getByRole('textbox', { name: 'Text' }).fill('Small.');
    await page.getByRole('button', { name: 'Save' }).click();
    await page.getByRole('heading', { name: 'Budget.md' }).waitFor();
    await page.goBack();
    await text.getByRole('link', { name: 'Budget', exact: true }).waitFor();

    await page.goto('/notes/note?path=long');
    await text.locator('h2', { hasText: 'End' }).waitFor();
    await text.locator('a').last().click();
    await page.getByText('This note is nested too deeply to format').waitFor();
    assert.match(await page.getByRole('region', { name: 'Source' }).innerText(), /> end$/);
    await page.goto('/notes/note?path=nowhere');
    await page.getByText('There is no such note').waitFor();
    await assertAccessible(page);
  });

  it('keeps the draft of a new note apart from a note that has since been written at its path', async () => {
    const member = await writer();
    const { page } = await signedIn(await installation(), { user: member.id, path: '/notes/new?path=plan.md' });
    await page.getByRole('textbox', { name: 'Text' }).fill('Mine.');
    await member.writeNote({ path: 'plan', text: 'Theirs.' });

    await page.getByRole('link', { name: 'Notes' }).first().click();
    await page.getByRole('link', { name: 'plan.md' }).click();
    await page.getByText('Theirs.').waitFor();
    await page.getByRole('link', { name: 'Settings' }).click();
    await page.getByRole('button', { name: 'Sign out' }).click();

    assert.deepEqual(await page.getByRole('dialog').getByRole('listitem').allTextContents(), ['the new note plan.md']);
    await assertAccessible(page);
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
