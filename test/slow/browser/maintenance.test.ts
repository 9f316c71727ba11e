import assert from 'node:assert/strict';
import { maintained } from '../../maintenance/cases/helpers.js';
import { FIRST, repairable, REPAIRED } from '../../maintenance/helpers.js';
import { idleAgent, newMember, orient } from '../../orientation/helpers.js';
import { emptyDatabase } from '../../passes/helpers.js';
import { installation } from '../../support/longwatch.js';
import { assertAccessible, PHONE, shoot, signedIn } from './helpers.js';
import { needsChromium } from './chromium.js';

const TWICE = 'Refunds are offered for charges that were already refunded';
const CURRENCY = 'Replies quote dollars to customers who pay in euros';
const MARKUP = 'Ticket <img src="/x"> was closed with <b>no reply</b>';

const button = (within, name) => within.getByRole('button', { name, exact: true });

/** Presses a dialog's button, and waits for the dialog to close. */
async function confirm(page, name) {
  await button(page.getByRole('dialog'), name).click();
  await page.getByRole('dialog').waitFor({ state: 'detached' });
}

describe('maintenance (a real browser, scripted models)', () => {
  before(needsChromium);

  beforeEach(async () => emptyDatabase((await installation()).db));

  it("selects, defers and abandons a member's cases, and quiets the rest", async () => {
    const { lw, agent, user, client, report } = await maintained({ worker: false });
    const { page } = await signedIn(lw, { user, path: '/maintenance/releases' });
    await page.getByText('Nothing needs repair').waitFor();
    const tabs = page.getByRole('navigation', { name: 'Maintenance' }).getByRole('link');
    assert.deepEqual(await tabs.allTextContents(), ['Frontier', 'Cases', 'Orientation']);
    await assertAccessible(page);
    await shoot(page, 'frontier-empty');

    const ids = {};
    for (const cause of [TWICE, TWICE, TWICE, CURRENCY, CURRENCY, MARKUP]) ids[cause] = await report(cause);
    const rows = page.getByRole('list', { name: 'Frontier' }).getByRole('listitem');
    const row = (hasText) => rows.filter({ hasText });
    const dialog = page.getByRole('dialog');
    await row(MARKUP).waitFor();
    assert.deepEqual(await rows.getByRole('link').allTextContents(), [TWICE, CURRENCY, MARKUP]);

    await button(row(CURRENCY), 'Select').click();
    await dialog.getByLabel('Reason').fill('Two customers complained.');
    await dialog.getByLabel('Also orient').check();
    await dialog.getByRole('textbox', { name: 'Orientation' }).fill("Quote the customer's own currency.");
    await assertAccessible(page);
    await shoot(page, 'frontier-select', { fullPage: false });
    await confirm(page, 'Select');
    await rows.first().getByText('Selected').waitFor();
    assert.equal(await rows.first().getByRole('link').textContent(), CURRENCY);
    const { live } = await client.listOrientations({ kind: 'user', agent });
    assert.equal((await client.getOrientation(live)).text, "Quote the customer's own currency.");

    await button(row(MARKUP), 'Defer').click();
    await dialog.getByLabel('For how long').selectOption('Until a set time');
    await dialog.getByLabel('Comes back at').fill('2020-01-01T09:00');
    await button(dialog, 'Defer').click();
    await dialog.getByRole('alert').waitFor();
    await shoot(page, 'frontier-defer', { fullPage: false });
    await dialog.getByLabel('For how long').selectOption('A week');
    await confirm(page, 'Defer');
    const { deferredUntil } = await client.getCase(ids[MARKUP]);
    assert.equal(Math.round((Date.parse(deferredUntil) - Date.now()) / 3_600_000), 7 * 24);
    await row(MARKUP).getByText('Deferred').waitFor();
    await assertAccessible(page);
    await shoot(page, 'frontier');

    await button(page, 'Quiet an agent').click();
    await dialog.getByLabel('Reason').fill('On holiday.');
    await confirm(page, 'Quiet');
    await page.getByText('On holiday.').waitFor();
    await row(TWICE).getByText('Gathering evidence').waitFor();

    await row(CURRENCY).getByRole('link').click();
    await page.getByRole('list', { name: 'History' }).getByText('Two customers complained.').waitFor();
    assert.equal(await page.getByRole('list', { name: 'Evidence' }).getByRole('listitem').count(), 2);
    await assertAccessible(page);
    await shoot(page, 'case');
    await button(page, 'Abandon').click();
    await confirm(page, 'Abandon');
    assert.equal((await client.getCase(ids[CURRENCY])).status, 'cancelled');

    await page.getByRole('link', { name: 'Cases', exact: true }).click();
    const cases = page.getByRole('list', { name: 'Cases' });
    await cases.getByText(MARKUP).waitFor();
    assert.equal(await cases.locator('img, b').count(), 0);
    await assertAccessible(page);
    await shoot(page, 'cases');
    await page.getByLabel('Status').selectOption('Abandoned');
    await cases.getByText(MARKUP).waitFor({ state: 'detached' });
    await cases.getByText(CURRENCY).waitFor();
    assert.equal(await cases.getByRole('listitem').count(), 1);
  });

  it('shows a repair with its diff and scores, and rolls it back only from the epoch that was seen', async () => {
    const lw = await repairable();
    const { admin, agent, client } = lw;
    const first = await lw.active();
    await Promise.all([1, 2].map(() => admin.settle('deny', 'Never over $20.')));
    const attempt = await admin.attempt();
    await lw.answer(await admin.asked(attempt), 'approve');
    const { release } = (await admin.ended(attempt)).output;
    const { page } = await signedIn(lw, { path: `/maintenance/cases/${(await admin.cases())[0].id}` });
    await page.getByRole('list', { name: 'History' }).getByText('Resolved').waitFor();
    await shoot(page, 'case-resolved');

    await page.goto('/maintenance/releases');
    await page.getByText('Passed 6 of 6 trials, up from 4').waitFor();
    await assertAccessible(page);
    await shoot(page, 'releases');
    await page.getByRole('list', { name: 'Releases' }).getByRole('link', { name: release }).click();
    await page.locator('.added', { hasText: '+Refund at most $20.' }).waitFor();
    const scores = page.getByRole('table', { name: 'Check scores' });
    await scores.getByRole('row', { name: 'small refund 0 of 2 Better 2 of 2' }).waitFor();
    await scores.getByRole('row', { name: '1 hidden check 2 of 2 2 of 2' }).waitFor();
    await page.getByText('On probation').waitFor();
    await assertAccessible(page);
    await shoot(page, 'release');
    await page.emulateMedia({ colorScheme: 'dark' });
    await shoot(page, 'release-dark');
    await page.emulateMedia({ colorScheme: 'light' });

    const dialog = page.getByRole('dialog');
    await button(page, 'Roll back').click();
    await dialog.locator('.removed', { hasText: '-Refund at most $20.' }).waitFor();
    await assertAccessible(page);
    await shoot(page, 'release-rollback', { fullPage: false });
    await client.rollBack(agent, { epoch: 2 });
    await client.activateRelease(agent, release, { epoch: 3 });
    await button(dialog, 'Roll back').click();
    await dialog.getByRole('alert').getByText('Nothing was changed.').waitFor();
    assert.equal((await lw.active()).files['instructions.md'], REPAIRED);
    await shoot(page, 'release-conflict', { fullPage: false });
    await confirm(page, 'Close');

    await page.getByText('On probation').waitFor({ state: 'detached' });
    await button(page, 'Roll back').click();
    await dialog.getByLabel('Note').fill('It refuses fair refunds.');
    await confirm(page, 'Roll back');
    const { id, files, activation } = await lw.active();
    assert.deepEqual(
      [id, files['instructions.md'], activation.actor, activation.note],
      [first.id, FIRST, 'admin', 'It refuses fair refunds.'],
    );
    assert.equal(await admin.settle('deny'), 100);

    await button(page, 'Activate').click();
    await confirm(page, 'Activate');
    assert.equal((await lw.active()).id, release);
    await page.getByRole('link', { name: 'Releases', exact: true }).click();
    await page.getByRole('list', { name: 'Activations' }).getByText('It refuses fair refunds.').waitFor();
    await page.getByText('Passed 6 of 6 trials, up from 4').waitFor();
    await shoot(page, 'releases-history');
  });

  it('keeps the history of an orientation, and replaces no change that the person has not seen', async () => {
    const lw = await idleAgent();
    const member = await newMember(lw);
    const [own, shared] = ['user', 'agent'].map((kind) => ({ kind, agent: lw.agent }));
    await orient(lw.client, shared, 'Card payments are delayed today. Do not treat a pending charge as a duplicate.');
    await orient(member, own, 'I look after the accounts in Europe.');
    const { page } = await signedIn(lw, { user: member.id, path: '/maintenance/orientation', viewport: PHONE });
    const [mine, everyones] = ['For your jobs', "For everyone's jobs"].map((name) => page.getByRole('group', { name }));
    const dialog = page.getByRole('dialog');
    const text = dialog.getByRole('textbox', { name: 'Orientation' });
    const liveText = async () => {
      const { live } = await member.listOrientations(own);
      return live && (await member.getOrientation(live)).text;
    };
    await everyones.getByText('Card payments are delayed').first().waitFor();
    assert.equal(await everyones.getByRole('button').count(), 0);

    await button(mine, 'Change').click();
    assert.equal(await text.inputValue(), 'I look after the accounts in Europe.');
    await text.fill('I look after the accounts in Europe and Asia.');
    await orient(member, own, 'Keep replies short.');
    await button(dialog, 'Save').click();
    await dialog.getByRole('alert').getByText('It now says: “Keep replies short.”').waitFor();
    assert.equal(await liveText(), 'Keep replies short.');
    await assertAccessible(page);
    await shoot(page, 'orientation-conflict', { fullPage: false });
    await confirm(page, 'Save');
    assert.equal(await liveText(), 'I look after the accounts in Europe and Asia.');

    await member.stageOrientation({ scope: own, text: 'Sign each reply with the name of the team.', mode: 'form' });
    await page.reload();
    const history = mine.getByRole('list', { name: 'History' });
    await history.getByText('Staged').waitFor();
    assert.deepEqual(await history.getByRole('paragraph').allTextContents(), [
      'Sign each reply with the name of the team.',
      'I look after the accounts in Europe and Asia.',
      'Keep replies short.',
      'I look after the accounts in Europe.',
    ]);
    await assertAccessible(page);
    await shoot(page, 'orientation');
    await button(history, 'Adopt').click();
    await confirm(page, 'Adopt');
    assert.equal(await liveText(), 'Sign each reply with the name of the team.');

    await member.stageOrientation({ scope: own, text: 'Never mind.' });
    await page.reload();
    await button(history, 'Discard').click();
    await confirm(page, 'Discard');
    await history.getByText('Never mind.').waitFor({ state: 'detached' });
    await button(mine, 'Clear').click();
    await confirm(page, 'Clear');
    await mine.getByText('None is live.').waitFor();
    assert.equal(await liveText(), null);
  });
});
