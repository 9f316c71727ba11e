import assert from 'node:assert/strict';
import { z } from 'zod';
import { issueToken } from '../../../store/kernel/access/tokens.js';
import { fullDisk } from '../../investigations/disk.js';
import { spyTool, uniqueName } from '../../support/longwatch.js';
import { until } from '../../support/until.js';
import { assertAccessible, PHONE, shoot } from './helpers.js';
import { button, inbox } from './inbox.js';
import { needsChromium } from './chromium.js';

describe('the inbox (a real browser, scripted model)', () => {
  before(needsChromium);

  it('shows a refund as it arrives, and runs it once with the amount as edited', async () => {
    const { page, ask, refund, output } = await inbox();
    await page.getByText('Nothing is waiting for you').waitFor();
    await assertAccessible(page);
    await shoot(page, 'inbox-empty');

    await ask('notify', { title: 'Two tickets were closed overnight', body: 'Neither needed a refund.' });
    const id = await ask('refund', { chargeId: 'ch_102', amount: 49 });
    const card = page.getByRole('article', { name: 'desk asks to run refund' });
    for (const text of [
      'refund needs approval.',
      'Pays acct_1 back $49',
      '"ch_102"',
      'Changes something',
      '2 d 23 h left',
    ])
      await card.getByText(text).waitFor();
    await assertAccessible(page);
    await shoot(page, 'inbox');

    await button(card, 'Edit').click();
    await card.getByLabel('amount').fill('0');
    await button(card, 'Approve as edited').click();
    await card.getByText('Rejected.').waitFor();
    await card.getByLabel('amount').fill('20.5');
    await card.getByLabel('method').selectOption('credit');
    await assertAccessible(page);
    await shoot(page, 'inbox-edit');
    await button(card, 'Approve as edited').dblclick();

    await card.getByText(/Approved as edited by member-/).waitFor();
    await card.getByText('(proposed: 49)').waitFor();
    await output(id);
    assert.deepEqual(refund.args(), [
      { chargeId: 'ch_102', amount: 20.5, method: 'credit', reason: 'Team plan was charged twice' },
    ]);
    await shoot(page, 'inbox-answered');
    await button(page, 'Mark as read').click();
    await button(page, 'Mark all as read').waitFor({ state: 'detached' });
  });

  it('is answered from the keyboard alone, and no answer moves the next approval', async () => {
    const { page, ask, refund, output } = await inbox();
    const ids = [await ask('refund', { chargeId: 'a', amount: 1 }), await ask('refund', { chargeId: 'b', amount: 2 })];
    const [first, second] = [0, 1].map((at) => page.getByRole('article').nth(at));
    await button(second, 'Approve').click({ trial: true });
    const place = () => second.evaluate((card) => card.offsetTop);
    const before = await place();

    for (const key of ['j', 'a', 'Enter']) await page.keyboard.press(key);
    await first.getByText(/^Approved by/).waitFor();
    assert.equal(await place(), before);
    for (const key of ['j', 'd']) await page.keyboard.press(key);
    await page.keyboard.type('Ask accounting, and keep a record.');
    await page.keyboard.press('Enter');

    assert.match(await output(ids[1]), /a person denied this call\.\nTheir note: Ask accounting, and keep a record\.$/);
    await output(ids[0]);
    assert.deepEqual(
      refund.args().map(({ chargeId }) => chargeId),
      ['a'],
    );
  });

  it('takes no answer from a click that was meant for something else, a held key or the wheel', async () => {
    const { page, ask, refund, output } = await inbox();
    await page.getByText('Nothing is waiting for you').waitFor();
    await page.evaluate(`new MutationObserver((_, observer) => {
      const approve = document.querySelector('[data-key="a"]');
      if (approve) observer.disconnect(), approve.click();
    }).observe(document.body, { childList: true, subtree: true })`);
    const id = await ask('refund', { chargeId: 'a', amount: 49 });

    await button(page, 'Approve').click({ trial: true });
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    await button(page, 'Edit').focus();
    await page.keyboard.down('Enter');
    await page.getByLabel('amount').hover();
    await page.keyboard.down('Enter');
    await page.keyboard.up('Enter');
    await page.mouse.wheel(0, -120);
    await page.getByLabel('method').selectOption('credit');
    await button(page, 'Approve as edited').click();

    await output(id);
    assert.deepEqual(
      refund.args().map(({ amount, method }) => [amount, method]),
      [[49, 'credit']],
    );
  });

  it('keeps the next approval in its place when one that is being edited is answered elsewhere', async () => {
    const { page, ask, client } = await inbox();
    const id = await ask('refund', { chargeId: 'a', amount: 1 });
    await ask('refund', { chargeId: 'b', amount: 2 });
    const [first, second] = [0, 1].map((at) => page.getByRole('article').nth(at));
    await button(first, 'Edit').click();
    await first.getByLabel('amount').click();
    const place = () => second.evaluate((card) => card.offsetTop);
    const before = await place();

    const [approval] = (await client.listApprovals({ job: id })).items;
    await client.intervene(id, { kind: 'respond_to_approval', approvalId: approval.id, decision: 'deny' });
    await first.getByText(/^Denied by/).waitFor();
    assert.equal(await place(), before);
  });

  it('runs each type of argument as it was edited', async () => {
    const ship = spyTool({
      input: z.object({
        cents: z
          .number()
          .max(500)
          .transform((dollars) => dollars * 100),
        code: z.string(),
        memo: z.string(),
        urgent: z.boolean(),
        wrap: z.enum(['', 'gift']),
        to: z.object({ zip: z.string(), floor: z.number().optional() }),
        count: z.number().int().optional(),
        absent: z.string().optional(),
      }),
      approval: { editable: ['cents', 'code', 'memo', 'urgent', 'wrap', 'to', 'count', 'absent'] },
    });
    const { page, ask, output } = await inbox({ tools: { ship: ship.tool } });
    const id = await ask('ship', { cents: 49, code: '1', memo: 'x', urgent: true, wrap: 'gift', to: { zip: '1' } });
    await button(page, 'Edit').click();
    const field = (name) => page.getByLabel(name, { exact: true });
    for (const [name, text] of Object.entries({ code: '007', memo: '', count: '0', to: '{ zip' }))
      await field(name).fill(text);
    await field('urgent').selectOption({ label: 'false' });
    await field('wrap').selectOption({ label: '""' });
    await button(page, 'Approve as edited').click();
    await page.getByRole('alert').getByText('to must be JSON').waitFor();
    await field('to').fill('{ "zip": "02134", "floor": 2 }');
    await button(page, 'Approve as edited').click();

    await output(id);
    assert.deepEqual(ship.args(), [
      { cents: 4900, code: '007', memo: '', urgent: false, wrap: '', to: { zip: '02134', floor: 2 }, count: 0 },
    ]);
  });

  it("shows nothing of one user's once another has signed in from a second tab", async () => {
    const { lw, page, context, url, ask } = await inbox();
    await ask('refund', { chargeId: 'ch_private', amount: 1 });
    await page.getByText('ch_private').waitFor();

    const next = (await lw.client.createUser({ id: uniqueName('next-') })).id;
    const { token } = await issueToken(lw.db, next);
    await context.request.post('/api/session', { data: { token }, headers: { origin: url } });
    await page.getByRole('link', { name: next }).waitFor();
    await page.getByText('Nothing is waiting for you').waitFor();
    assert.equal(await page.getByText('ch_private').count(), 0);
  });

  it("answers questions on a phone, from a notification's link", async () => {
    const { page, ask, client, output } = await inbox({}, { viewport: PHONE });
    const questions = [
      { id: 'plan', text: 'Which plan should the customer keep?', choices: ['Team', 'Solo'] },
      { id: 'tell', text: 'Who should be told?', choices: ['Billing', 'Sales', 'Support'], multiple: true },
      { id: 'why', text: 'What should the reply say?' },
    ];
    const id = await ask('ask_user', { questions });
    await page.goto(`/approvals/${(await client.listNotifications()).items[0].approval.id}`);
    await page.getByRole('radio', { name: 'Solo' }).check();
    for (const name of ['Support', 'Billing']) await page.getByRole('checkbox', { name }).check();
    await page.getByLabel('What should the reply say?').fill('That we are sorry.');
    await assertAccessible(page);
    await shoot(page, 'question');
    await button(page, 'Answer').click();

    assert.deepEqual(JSON.parse(await output(id)).answers, {
      plan: 'Solo',
      tell: ['Billing', 'Support'],
      why: 'That we are sorry.',
    });
    await page.getByText(/^Answered by/).waitFor();
    await page.goto('/approvals/apr_0');
    await page.getByRole('alert').getByText('You have no approval apr_0.').waitFor();
  });

  it('shows markup as text and hidden characters as escapes, and sends back an untouched text as it was', async () => {
    const { page, ask, refund, output } = await inbox();
    const reason = '<img src="/x" onerror="document.title=1"><b>bold</b>\r\npay\u202egnp.exe';
    const id = await ask('refund', { chargeId: 'ch_1', amount: 5, reason });
    const card = page.getByRole('article');
    await card.getByText('It holds invisible or direction-changing characters.').waitFor();

    assert.deepEqual(await card.locator('mark').allTextContents(), ['\\u202e']);
    assert.equal(await card.locator('img, b').count(), 0);
    await assertAccessible(page);
    await shoot(page, 'inbox-hidden');
    await button(card, 'Edit').click();
    await card.getByLabel('amount').fill('4');
    await page.keyboard.press('Enter');
    await output(id);
    assert.equal(refund.args()[0].reason, reason);
  });

  it('raises a spent budget, passes a review, and says what became of one that was answered elsewhere', async () => {
    const adapt = [{ on: 'success', of: 'checkLogs', do: 'ask_person', reason: 'Are these logs still needed?' }];
    const config = { agents: { disk: fullDisk({ adapt, suppress: ['rotate'] }).playbook } };
    const { page, ask, client, output } = await inbox({ budget: { maxTurns: 1, maxTokens: 80_000 } }, { config });
    const id = await ask('refund', { chargeId: 'a', amount: 1 });
    const reviewed = (await client.startJob({ agent: 'disk', prompt: 'web-1' })).id;
    await page.getByRole('article', { name: 'desk asks to run refund' }).waitFor();
    const [approval] = (await client.listApprovals({ job: id })).items;
    await client.intervene(id, {
      kind: 'respond_to_approval',
      approvalId: approval.id,
      decision: 'deny',
      note: 'Not today.',
    });
    await page
      .getByRole('article')
      .getByText(/^Denied by .* Not today\.$/)
      .waitFor();

    const budget = page.getByRole('article', { name: 'desk has spent its budget' });
    await budget.getByText('1 spent so far. The job needs a higher limit to go on.').waitFor();
    await budget.getByLabel('Turns').fill('5');
    await budget.getByLabel('Tokens').fill('1');
    await button(budget, 'Raise and go on').click();
    assert.match(
      await budget.getByLabel('Tokens').evaluate((input) => input.validationMessage),
      /needs a higher limit/,
    );
    await shoot(page, 'inbox-budget');
    await budget.getByLabel('Tokens').fill('90000');
    await page.getByText('Are these logs still needed?').waitFor();
    await assertAccessible(page);
    await shoot(page, 'inbox-kinds');
    await button(budget, 'Raise and go on').click();
    await button(page, 'Let it go on').click();

    assert.match(await output(id), /denied/);
    assert.equal((await client.readLog(id)).items.filter(({ kind }) => kind === 'update_budget').length, 1);
    assert.equal((await output(reviewed)).stop, 'objective_complete');
  });

  it('says that it is reconnecting, keeps what it shows, and acts once on an answer whose reply was lost', async () => {
    const { page, ask, client, refund, output } = await inbox();
    const id = await ask('refund', { chargeId: 'a', amount: 1 });
    await button(page, 'Approve').waitFor();
    // Requests that change something arrive, but no reply comes back.
    await page.route('**/api/**', async (route) => {
      if (route.request().method() === 'POST') await route.fetch();
      await route.abort();
    });
    await page.getByText('Reconnecting.').waitFor();
    await button(page, 'Approve').click();
    await page.getByRole('alert').getByText('may or may not have been done').waitFor();
    await assertAccessible(page);
    await shoot(page, 'inbox-reconnecting');
    const again = page.waitForEvent('requestfailed', (request) => request.method() === 'POST');
    await button(page, 'Approve').click();
    await again;
    await page.unrouteAll({ behavior: 'ignoreErrors' });

    await page.getByText(/^Approved by/).waitFor();
    await until(
      async () => (await page.getByText('Reconnecting.').count()) + (await page.getByRole('alert').count()) === 0,
    );
    await output(id);
    const sent = (await client.readLog(id)).items.filter(({ type }) => type === 'intervention');
    assert.deepEqual([refund.runs.length, new Set(sent.map((each) => each.id)).size], [1, 1]);
  });
});
