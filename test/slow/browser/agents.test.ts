import assert from 'node:assert/strict';
import { APICallError } from '@ai-sdk/provider';
import { maintainer } from '../../../agents/index.js';
import { scriptedModel } from '../../../testing/index.js';
import { fullDisk } from '../../investigations/disk.js';
import { emptyDatabase } from '../../passes/helpers.js';
import { afterTest } from '../../support/cleanup.js';
import { call, installation, recordingModel, spyTool } from '../../support/longwatch.js';
import { until } from '../../support/until.js';
import { assertAccessible, PHONE, shoot, signedIn } from './helpers.js';
import { needsChromium } from './chromium.js';

const TOOLS = {
  lookup: spyTool({ description: "Look up a customer's charges", effect: 'read' }).tool,
  refund: spyTool({ description: 'Refund a charge to the card that paid it', irreversible: true }).tool,
  reply: spyTool({ description: 'Reply to a ticket, and close it' }).tool,
};

/** `desk` has work for whoever is in `waiting`, once. Its model refuses the prompt `Fail.`, or the key if told to. */
async function agents({ desk = {}, others = {}, ...visit } = {}) {
  const lw = await installation();
  await emptyDatabase(lw.db);
  await lw.client.createUser({ id: 'ann', timeZone: 'Asia/Tokyo' });
  const waiting = new Set<string>();
  const key = { isRevoked: false };
  const { model, requests } = recordingModel(({ messages }) => {
    const statusCode = key.isRevoked ? 401 : messages[0].text === 'Fail.' && 400;
    if (statusCode)
      throw new APICallError({ message: 'no', url: 'http://provider', requestBodyValues: {}, statusCode });
    return 'Settled two tickets, and neither needed a refund.';
  });
  const all = {
    desk: {
      model,
      modelRetries: { max: 0 },
      description: 'Settles open tickets, and refunds duplicate charges.',
      instructions: 'Help.',
      tools: TOOLS,
      budget: { maxTurns: 30, maxTokens: 200_000, maxCostUsd: 2 },
      schedule: { every: '6h' },
      hasWork: ({ user }) => waiting.delete(user.id),
      ...desk,
    },
    ...others,
  };
  const worker = await lw.work({
    agents: all,
    prices: { 'scripted/script': { input: 3, output: 15 } },
    groups: { careful: [{ tool: '*', action: 'ask' }] },
  });
  afterTest(async () => {
    await worker.stop({ graceMs: 0 });
    for (const id of Object.keys(all))
      await lw.temporal.schedule
        .getHandle(`${lw.name}/${id}`)
        .delete()
        .catch(() => {});
    await emptyDatabase(lw.db);
  });
  // The first sweep would otherwise take the work that a test leaves for "run now".
  if (all.desk.schedule)
    await until(async () => {
      const looked = await lw.db`
        select from longwatch.pass_states where agent = 'desk' and checked_at is not null and checking_by is null`;
      return looked.length === 2;
    });
  return { lw, waiting, key, requests, ...(await signedIn(lw, { path: '/agents/desk', ...visit })) };
}

/** Counters for each of the 29 days before today, with 8 failed jobs and 2 cancelled among them. */
function pastUsage(db, user) {
  return db`
    insert into longwatch.usage (user_id, day, agent, started, completed, failed, cancelled, tokens, cost_usd, parks, wait_ms)
    select ${user}, (now() at time zone 'UTC')::date - n, 'desk', 0, done, (n % 6 = 0)::int * 2, (n % 10 = 0)::int,
      done * 9000, done * 25, 0, 0
    from generate_series(1, 29) n, lateral (select case when n % 7 < 2 then 1 else 4 + n % 5 end as done) d`;
}

const button = (within, name) => within.getByRole('button', { name, exact: true });
const fact = (page, name) => page.locator(`dt:text-is("${name}") + dd`);

describe("an agent's tab (a real browser, scripted model)", () => {
  before(needsChromium);

  it('runs a pass now, starts a job, and shows both in its history and charts', async () => {
    const { lw, page, waiting, requests } = await agents();
    await fact(page, 'Last pass').getByText('None yet').waitFor();
    await page.getByText('Nothing has run in this time').waitFor();
    const { nextAt } = (await lw.client.getAgent('desk')).mine;
    assert.equal(await fact(page, 'Next').locator('time').getAttribute('datetime'), nextAt);
    await assertAccessible(page);
    await shoot(page, 'agent-new');

    await button(page, 'Run now').click();
    await page.getByRole('status').getByText('Nothing to do.').waitFor();
    waiting.add('admin').add('ann');
    await button(page, 'Run now').click();
    const link = await page.getByRole('link', { name: 'Open your pass' }).getAttribute('href');
    await fact(page, 'Last pass').getByText('Completed').waitFor();
    assert.equal(await fact(page, 'Last pass').getByRole('link').getAttribute('href'), link);
    assert.deepEqual([...waiting], ['ann'], "it is the caller's pass alone");
    await button(page, 'Run for everyone').click();
    await button(page.getByRole('dialog'), 'Run for everyone').click();
    await page.getByText('Users: 1 started, 1 with nothing to do.').waitFor();
    await until(async () => (await lw.client.as('ann').listJobs()).items[0]?.endedAt);

    // It fails twice, and still counts as one job.
    const failing = (await lw.ended(await lw.start('Fail.'))).id;
    await lw.client.retryJob(failing);
    await lw.ended(failing);
    await pastUsage(lw.db, 'ann');
    await page.getByLabel('Prompt').fill('  Look at ticket 7.  ');
    assert.equal(
      await page.evaluate('dispatchEvent(new Event("beforeunload", { cancelable: true }))'),
      false,
      'a reload asks first',
    );
    await button(page, 'Start').dblclick();
    await page.waitForURL(/\/jobs\/job_/);
    await lw.ended(page.url().split('/').at(-1));
    assert.equal(requests.filter(({ messages }) => messages[0].text === 'Look at ticket 7.').length, 1);

    await page.goto('/agents');
    const history = page.getByRole('list', { name: 'Jobs' });
    await history.waitFor();
    assert.deepEqual(await history.locator('.badge').allTextContents(), ['Completed', 'Failed', 'Completed']);
    const [spend, outcomes] = ['Spend', 'Outcomes'].map((name) => page.getByRole('figure', { name }));
    const { items } = await lw.client.listUsage({ agent: 'desk', limit: 200 });
    const total = (name) => items.reduce((sum, row) => sum + row[name], 0);
    for (const text of [`${total('completed')} completed`, '2 cancelled', '9 failed'])
      await outcomes.getByText(text, { exact: true }).waitFor();
    assert.equal(
      await spend.locator('strong').textContent(),
      `$${total('costUsd')
        .toFixed(2)
        .replace(/(?=\d{3}\.)/, ',')}`,
    );
    await assertAccessible(page);
    await shoot(page, 'agent');
    await page.emulateMedia({ colorScheme: 'dark' });
    await shoot(page, 'agent-dark');

    await page.getByLabel('Whose usage').selectOption('mine');
    await outcomes.getByText('3 jobs', { exact: true }).waitFor();
    await outcomes.getByText('As a table').click();
    assert.deepEqual(await outcomes.getByRole('cell').allTextContents(), ['2', '0', '1']);
  });

  it('starts no pass for a disabled user, and starts one once they are enabled', async () => {
    const { lw, page, waiting } = await agents();
    async function switchAnnAndRun(verb: string, next: string) {
      await page.goto('/settings/users');
      await button(page, `${verb} ann`).click();
      await button(page.getByRole('dialog'), verb).click();
      await button(page, `${next} ann`).waitFor();
      waiting.add('ann');
      await page.goto('/agents/desk');
      await button(page, 'Run for everyone').click();
      await button(page.getByRole('dialog'), 'Run for everyone').click();
    }

    await switchAnnAndRun('Disable', 'Enable');
    await page.getByRole('status').getByText('Nothing to do.').waitFor();
    assert.deepEqual([...waiting], ['ann'], 'nothing looked for her work');

    await switchAnnAndRun('Enable', 'Disable');
    await until(async () => (await lw.client.as('ann').listJobs()).items[0]?.status === 'completed');
  });

  it('puts a changed schedule in force, and keeps what was typed when one is refused', async () => {
    const { lw, page, waiting } = await agents();
    const dialog = page.getByRole('dialog');
    const everyone = page.getByRole('group', { name: 'For everyone' });
    await button(page, "Change everyone's schedule").click();
    await dialog.getByRole('textbox', { name: 'Every' }).fill('1s');
    await dialog.getByLabel('At set times').check();
    await dialog.getByLabel('Cron expression').fill('0 25 * * *');
    await button(dialog, 'Save').click();

    await dialog.getByRole('alert').getByText("the hour '25' is not valid").waitFor();
    assert.equal(await dialog.getByLabel('Cron expression').inputValue(), '0 25 * * *');
    assert.deepEqual((await lw.client.getAgent('desk')).schedule, { every: '6h' });
    await assertAccessible(page);
    await shoot(page, 'agent-schedule', { fullPage: false });

    waiting.add('admin');
    await dialog.getByLabel('At an interval').check();
    await button(dialog, 'Save').click();
    await everyone.getByText("The config's: Every 6h").waitFor();
    await everyone.getByText('Every 1s').waitFor();
    await fact(page, 'Last pass').getByText('Completed').waitFor();

    await button(page, "Change everyone's schedule").click();
    await button(dialog, "Use the config's").click();
    await everyone.getByText('Every 6h', { exact: true }).waitFor();
    await button(page, 'Change the group').click();
    await dialog.getByRole('combobox').selectOption('careful');
    await button(dialog, 'Save').click();
    await dialog.waitFor({ state: 'detached' });
    await button(page, 'Disable').click();
    await button(dialog, 'Disable').click();
    await fact(page, 'Next').getByText('Not until it is enabled').waitFor();
    const { schedule, group, enabled } = await lw.client.getAgent('desk');
    assert.deepEqual([schedule, group, enabled], [{ every: '6h' }, 'careful', false]);
  });

  it("gives a member their own settings and usage, and none of an admin's controls", async () => {
    const model = scriptedModel([]);
    const others = {
      disk: fullDisk().playbook,
      fixer: maintainer({ model, schedule: { every: '1d' } }),
      janitor: { model, instructions: 'Tidy.', scope: 'instance', schedule: { every: '1d' }, hasWork: () => false },
    };
    const { lw, page } = await agents({ desk: { maintenance: true }, others, user: 'ann', viewport: PHONE });
    const mine = async () => (await lw.client.as('ann').getAgent('desk')).mine;
    const dialog = page.getByRole('dialog');
    await pastUsage(lw.db, 'admin');
    await page.reload();
    await page.getByText('Nothing has run in this time').waitFor();
    assert.deepEqual(await page.getByRole('main').getByRole('button').allTextContents(), [
      'Run now',
      'Start',
      'Turn off',
      'Change',
    ]);
    assert.equal(await page.getByRole('link', { name: 'Releases' }).count(), 0);

    await button(page, 'Change your schedule').click();
    await dialog.getByLabel('At set times').check();
    await dialog.getByLabel('Cron expression').fill('0 7 * * 1-5');
    await page.keyboard.press('Enter');
    await fact(page, 'Wakes').getByText('Weekdays at 07:00, Asia/Tokyo time').waitFor();
    assert.match((await mine()).nextAt, /T07:00:00.*\+09:00/);
    assert.deepEqual((await lw.client.getAgent('desk')).schedule, { every: '6h' });
    await button(page, 'Turn off').click();
    await page.getByText('Off for you').waitFor();
    assert.equal((await mine()).enabled, false);
    await assertAccessible(page);
    await shoot(page, 'agent-member');

    const open = (name) => page.getByRole('navigation', { name: 'Agents' }).getByRole('link', { name }).click();
    await open('janitor');
    await page.getByText('Only admins may start it.').waitFor();
    assert.equal(await page.getByRole('main').getByRole('button').count(), 0);
    await shoot(page, 'agent-shared');
    await open('fixer');
    await page.getByRole('link', { name: 'your list to repair' }).waitFor();
    await shoot(page, 'agent-maintainer');
    await open('disk');
    await page.getByLabel('Subject').waitFor();
    await assertAccessible(page);
    await shoot(page, 'agent-playbook');
    await page.goto('/agents/gone');
    await page.getByText('There is no such agent').waitFor();
  });

  it('says that a parked pass blocks the next, and shows a second admin the passes for everyone', async () => {
    const model = scriptedModel([call('refund'), 'Done.']);
    const janitor = { model, instructions: 'Tidy.', scope: 'instance', schedule: { cron: '0 7 * * *' }, tools: TOOLS };
    const { lw, page } = await agents({ others: { janitor }, path: '/agents/janitor' });
    await lw.client.triggerAgent('janitor');
    await lw.client.updateUser('ann', { role: 'admin' });
    const second = (await signedIn(lw, { user: 'ann', path: '/agents/janitor' })).page;

    const link = fact(page, 'Next').getByRole('link', { name: 'Open the waiting pass' });
    const job = (await link.getAttribute('href')).split('/').at(-1);
    assert.equal(await fact(page, 'Next').locator('time').count(), 0);
    await shoot(page, 'agent-blocked');
    await fact(second, 'Next').getByText('Only the user admin can open that pass.').waitFor();
    await fact(second, 'Wakes').getByText('Every day at 07:00, UTC time').waitFor();

    await lw.answer((await lw.parked(job))[0], 'approve');
    await second.getByRole('list', { name: 'Passes' }).getByText('Completed').waitFor();
    await fact(second, 'Last pass').getByText('Completed').waitFor();
    assert.match(await fact(second, 'Next').locator('time').getAttribute('datetime'), /T16:00:00\+09:00/);
    assert.equal(await fact(second, 'Last pass').getByRole('link').count(), 0);
    await shoot(second, 'agent-second-admin');
    await assertAccessible(second);
  });

  it('says why an agent was suspended, and takes up its events again once it is enabled', async () => {
    const desk = { schedule: undefined, hasWork: undefined, events: { wake: '1ms' }, passes: { retryDelay: '20ms' } };
    const { lw, page, key } = await agents({ desk });
    key.isRevoked = true;
    for (const user of ['admin', 'ann'])
      await lw.client.as(user).addEvents([{ source: 'helpdesk', type: 'ticket.opened', payload: {} }]);
    await page.getByText('model_unauthorized').waitFor();
    await page.getByRole('link', { name: '1 event' }).waitFor();
    assert.equal(await fact(page, 'Events').textContent(), 'Any type from any source');
    await assertAccessible(page);
    await shoot(page, 'agent-suspended');

    key.isRevoked = false;
    await button(page, 'Enable').click();
    await button(page.getByRole('dialog'), 'Enable').click();
    await fact(page, 'Last pass').getByText('Completed').waitFor();
    assert.equal(await page.getByText('No passes start.').count(), 0);
  });
});
