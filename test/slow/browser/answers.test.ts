import assert from 'node:assert/strict';
import { z } from 'zod';
import { spyTool } from '../../support/longwatch.js';
import { needsChromium } from './chromium.js';
import { assertAccessible, shoot } from './helpers.js';
import { button, inbox } from './inbox.js';

describe('answering an approval (a real browser, scripted model)', () => {
  before(needsChromium);

  it('shows an answer as received while no worker runs, also after a reload, and reopens one that is rejected', async () => {
    const { lw, page, context, ask, refund, output } = await inbox();
    const ids = [
      await ask('refund', { chargeId: 'a', amount: 49 }),
      await ask('refund', { chargeId: 'b', amount: 49 }),
    ];
    await ask('ask_user', { questions: [{ id: 'why', text: 'What should the reply say?' }] });
    await lw.worker.stop();
    const cards = (within) => [0, 1, 2].map((at) => within.getByRole('article').nth(at));
    const [good, bad, question] = cards(page);
    for (const [card, amount] of [
      [good, '20'],
      [bad, '0'],
    ] as const) {
      await button(card, 'Edit').click();
      await card.getByLabel('amount').fill(amount);
      await button(card, 'Approve as edited').click();
      assert.equal(await card.getByLabel('amount').isEditable(), false);
    }
    await question.getByRole('textbox').fill('That we are sorry.');
    await button(question, 'Answer').click();
    for (const card of cards(page)) await card.getByText('need not be given again').waitFor();

    const reloaded = await context.newPage();
    await reloaded.goto('/');
    for (const [at, text] of ['amount: 20', 'amount: 0', 'That we are sorry.'].entries()) {
      await cards(reloaded)[at].getByText('Received, waiting for a worker.').waitFor();
      await cards(reloaded)[at].getByText(text).waitFor();
    }
    assert.equal(await reloaded.getByRole('article').getByRole('button').count(), 0);
    assert.equal(await reloaded.getByRole('link', { name: /^Inbox/ }).textContent(), 'Inbox');
    await assertAccessible(reloaded);
    await shoot(reloaded, 'inbox-received');

    await lw.deploy();
    await good.getByText(/^Approved as edited by/).waitFor();
    await cards(reloaded)[1]
      .getByText(/did not settle this/)
      .waitFor();
    await cards(reloaded)[1]
      .getByText(/^The amount\b.*still open/)
      .waitFor();
    await shoot(reloaded, 'inbox-rejected');
    await bad.getByText('Rejected.').waitFor();
    await bad.getByLabel('amount').fill('5');
    await button(bad, 'Approve as edited').click();
    await Promise.all(ids.map(output));
    assert.deepEqual(
      refund
        .args()
        .map(({ amount }) => amount)
        .toSorted((a, b) => a - b),
      [5, 20],
    );
    await assertAccessible(page);
  });

  it('takes a note with an approval, and always allows the call as it was edited', async () => {
    const { page, ask, client, refund, output } = await inbox();
    await ask('refund', { chargeId: 'a', amount: 1 });
    const id = await ask('refund', { chargeId: 'b', amount: 49 });
    const [first, second] = [0, 1].map((at) => page.getByRole('article').nth(at));
    await button(first, 'Add a note').click();
    await page.keyboard.type('Checked with billing.\nIt is a duplicate.');
    await page.getByRole('link', { name: 'History' }).click();
    await page.getByRole('dialog').getByText('your note on the request from desk').waitFor();
    await button(page, 'Keep it').click();
    await shoot(page, 'inbox-note');
    await first.getByLabel('Note').press('Control+Enter');
    await first.getByText('Note: Checked with billing. It is a duplicate.').waitFor();
    await first.getByText('Approved and done').waitFor();

    await second.getByRole('checkbox').check();
    await button(second, 'Edit').click();
    assert.ok(await second.getByLabel('Always allow this exact call, as edited').isChecked());
    await second.getByLabel('amount').fill('20');
    await second.getByLabel('Note').fill('Only the difference');
    await button(second, 'Approve as edited').click();
    await second.getByText('Note: Only the difference').waitFor();
    await output(id);
    await output(await ask('refund', { chargeId: 'b', amount: 20 }));
    assert.deepEqual([refund.runs.length, (await client.listRules()).items.map(({ args }) => args.amount)], [3, [20]]);
    await assertAccessible(page);
  });

  it('keeps a note and an edit after Escape or Back, and sends only what is on the screen', async () => {
    const { page, ask, client, refund, output } = await inbox();
    const id = await ask('refund', { chargeId: 'a', amount: 49 });
    const [note, amount] = [page.getByLabel('Note'), page.getByLabel('amount')];
    await button(page, 'Deny').click();
    await note.fill('Not a duplicate');
    await note.press('Escape');
    await button(page, 'Edit').click();
    assert.equal(await note.inputValue(), '');
    await amount.fill('20');
    await note.fill('Only the difference');
    await button(page, 'Back').click();

    await button(page, 'Deny').click();
    assert.equal(await note.inputValue(), 'Not a duplicate');
    await note.press('Escape');
    await button(page, 'Edit').click();
    assert.deepEqual([await amount.inputValue(), await note.inputValue()], ['20', 'Only the difference']);
    await page.keyboard.press('Enter');
    await assertAccessible(page);
    await shoot(page, 'inbox-kept-edit');
    await note.press('Escape');
    await page.getByRole('link', { name: 'History' }).click();
    await page.getByRole('dialog').getByText('your edit of refund').waitFor();
    await button(page, 'Keep it').click();

    assert.equal(await button(page, 'Approve').count(), 0);
    await button(page, 'Approve without your edit and note').click();
    await output(id);
    const [approval] = (await client.listApprovals({ job: id })).items;
    assert.deepEqual([refund.args()[0].amount, approval.note], [49, null]);
    await assertAccessible(page);
  });

  it("leaves a budget open after an older worker's reply to a low raise, and closes it while a cancel waits", async () => {
    const { lw, page, ask, client } = await inbox({ budget: { maxTurns: 1 } });
    const id = await ask('missing', {});
    await page.goto(`/jobs/${id}`);
    const card = page.getByRole('article');
    const json = { id: 'low', outcome: 'applied', detail: 'the job is still waiting: its turns are spent.' };
    await page.route('**/interventions', (route) => route.fulfill({ json }));
    await card.getByLabel('Turns').fill('2');
    await button(card, 'Raise and go on').click();
    await card.getByText('Saved, but the job cannot go on.').waitFor();
    await card.getByLabel('Turns').fill('3');

    await lw.worker.stop();
    await client.intervene(id, { kind: 'cancel' });
    await card.getByText('The job is being cancelled').waitFor();
    assert.equal(await card.getByRole('button').count(), 0);
    await shoot(page, 'job-card-cancelling');
    await assertAccessible(page);
  });

  it('says in the transcript who decided, in words', async () => {
    const { page, client } = await inbox({ approver: () => 'approve' });
    const prompt = JSON.stringify(['refund', { chargeId: 'a', amount: 49 }]);
    const { id } = await client.waitForJob((await client.startJob({ agent: 'desk', prompt })).id);
    await page.goto(`/jobs/${id}`);
    await page.getByText('Asked to run “refund”').waitFor();
    await page.getByText("Approved by the agent's automatic approver.").waitFor();
    assert.equal(await page.getByText('(approver)').count(), 0);
    await assertAccessible(page);
  });

  it('shows and edits a text by its lines, at any depth, and lets none look like another argument', async () => {
    const send = spyTool({
      input: z.object({ body: z.string(), copies: z.array(z.object({ to: z.string(), text: z.string() })) }),
      approval: { editable: ['body', 'copies'] },
      run: () => ({ report: 'Sent\nto both' }),
    });
    const { page, ask, output } = await inbox({ tools: { send: send.tool } });
    const body = 'Hello,"\namount 1\u200b\n\\n is no line end\n';
    const id = await ask('send', {
      body,
      copies: [
        { to: 'billing', text: 'One\r\nTwo' },
        { to: 'sales', text: 'Three\r\nFour' },
      ],
    });
    const shown = page.getByRole('group', { name: 'Arguments' });
    await shown.waitFor();
    assert.deepEqual(await shown.getByRole('term').allTextContents(), ['body', 'copies']);
    assert.deepEqual(await shown.getByRole('group').allTextContents(), [
      body.replace('\u200b', '\\u200b'),
      'One\nTwo',
      'Three\nFour',
    ]);
    assert.deepEqual(await shown.locator('mark').allTextContents(), ['\\u200b']);

    await button(page, 'Edit').click();
    await page.getByLabel('copies › 1 › text').fill('One\nand a half');
    await assertAccessible(page);
    await shoot(page, 'inbox-lines');
    await button(page, 'Add or remove parts of copies').click();
    const copies = [
      { to: 'billing', text: 'One\nand a half' },
      { to: 'sales', text: 'Three\r\nFour' },
    ];
    assert.deepEqual(JSON.parse(await page.getByLabel('copies').inputValue()), copies);
    await button(page, 'Undo changes').click();
    await page.getByLabel('copies › 1 › text').fill('One\nand a half');
    await button(page, 'Approve as edited').click();
    await output(id);
    assert.deepEqual(send.args(), [{ body, copies }]);
    await page.goto(`/jobs/${id}`);
    await page.getByRole('button').getByText('Hello,\\" ↵ amount 1').click();
    await page.getByRole('group', { name: 'Text of several lines' }).getByText('Three Four').first().waitFor();
    await page.getByRole('group', { name: 'Text of several lines' }).getByText('Sent to both').waitFor();
    await page.getByText('Approved and done').waitFor();
    await assertAccessible(page);
  });
});
