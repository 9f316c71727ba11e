import assert from 'node:assert/strict';
import { z } from 'zod';
import { spyTool, uniqueName } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';
import { needsChromium } from './chromium.js';
import { assertAccessible, shoot, signedIn } from './helpers.js';
import { button, inbox } from './inbox.js';

describe('the record of decisions (a real browser, scripted model)', () => {
  before(needsChromium);

  it('follows an approved call until it fails, and keeps it in a history that a later approver can search', async () => {
    const [role, bank] = [uniqueName('finance'), gate()];
    const pay = spyTool({
      input: z.object({ to: z.string(), amount: z.number() }),
      approval: { approvers: [role], editable: ['amount'] },
      run: () => bank.opened.then(() => Promise.reject(new Error('the account is closed'))),
    });
    const { lw, page: owner, client, ask } = await inbox({ tools: { pay: pay.tool, wipe: spyTool().tool } });
    const hire = async () => (await lw.client.createUser({ id: uniqueName('clerk-'), role })).id;
    const clerk = await hire();
    const { page } = await signedIn(lw, { user: clerk });
    await ask('wipe', { disk: 'old' });
    await ask('pay', { to: 'acct_1', amount: 49 });

    await button(page, 'Edit').click();
    await page.getByLabel('amount').fill('20');
    await page.getByLabel('Note').fill('100% agreed');
    await button(page, 'Approve as edited').click();
    await page.getByText('Approved, still running').waitFor();
    bank.open();
    await page.getByRole('article').getByText('Approved, then failed').waitFor();
    await page.getByText('pay was approved, then failed').waitFor();
    await page
      .getByRole('article')
      .getByText(/The error is in the job, which member-/)
      .waitFor();
    assert.equal(await page.getByText('the account is closed').count(), 0);
    await shoot(page, 'inbox-failed');

    // Ten thousand denials, and as many approvals that wait for the role and are newer than the owner's own.
    const { jobId } = (await client.listApprovals({ search: 'acct_1' })).items[0];
    await lw.db`
      insert into longwatch.calls (id, job_id, entry_id, position, tool, effect, gated)
      select id || n, job_id, entry_id, n, tool, effect, gated from longwatch.calls, generate_series(1, 20000) n
      where job_id = ${jobId}`;
    await lw.db`
      insert into longwatch.approvals
        (id, job_id, user_id, call_id, kind, status, reason, tool, args, editable, approvers, reported_unanswerable, decided_by, expires_at)
      select id || n, job_id, user_id, call_id || n, kind, case when n <= 10000 then 'denied' else 'pending' end, reason, tool,
        json_build_object('to', 'bulk_' || n, 'amount', n), editable, approvers, true, decided_by, expires_at
      from longwatch.approvals, generate_series(1, 20000) n where job_id = ${jobId} order by n`;
    await owner.reload();
    const others = owner.getByRole('list', { name: 'Waiting for others' });
    await others.getByText('bulk_20000').waitFor();
    await owner.getByRole('article', { name: 'desk asks to run wipe' }).waitFor();
    assert.equal(await owner.getByRole('article').count(), 1);
    await assertAccessible(owner);
    await shoot(owner, 'inbox-others');
    await owner.goto('/history?decision=approved');
    await owner.getByText('It then failed: the account is closed').waitFor();
    await shoot(owner, 'history-failed');

    const { page: later } = await signedIn(lw, { user: await hire(), path: '/history' });
    const rows = later.getByRole('list', { name: 'History' }).getByRole('listitem');
    const shows = (count: number) => until(async () => (await rows.count()) === count);
    await shows(25);
    await shoot(later, 'history', { fullPage: false });
    await button(later, 'Show more').click();
    await shows(50);
    await later.getByRole('searchbox').fill('0% AGREED');
    await shows(1);
    await later.reload();
    for (const text of [
      'to: "acct_1", amount: 49',
      'Edited to amount: 20',
      `by ${clerk}`,
      'Note: 100% agreed',
      'Approved, then failed',
    ])
      await rows.getByText(text).waitFor();
    assert.equal(await later.getByRole('searchbox').inputValue(), '0% AGREED');
    await assertAccessible(later);
    await later.getByLabel('Decision').selectOption('Denied');
    await later.getByText('No decision matches').waitFor();
    await later.goBack();
    await rows.getByRole('link').click();
    await later.getByRole('article').getByText('Approved, then failed').waitFor();
    await assertAccessible(later);
  });
});
