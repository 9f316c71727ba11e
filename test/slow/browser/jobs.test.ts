import assert from 'node:assert/strict';
import { call, desk, recordingModel, spyTool, uniqueName } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';
import { assertAccessible, shoot, signedIn } from './helpers.js';
import { needsChromium } from './chromium.js';

const button = (within, name) => within.getByRole('button', { name, exact: true });
const transcriptOf = (page) => page.getByRole('region', { name: 'Transcript' });
const PROMPT = `Settle ticket 4411. ${'The customer was charged twice for the Team plan. '.repeat(20)}`;
const refusal = () => Object.assign(new Error('the provider refused the request'), { statusCode: 400 });

describe('jobs in the console (a real browser, scripted model)', () => {
  before(needsChromium);

  it("lists a person's jobs a page at a time, and keeps the filters in the address", async () => {
    const clerk = { model: recordingModel([]).model, instructions: 'File things.' };
    const lw = await desk(['Refunded the duplicate charge, and told the customer.'], {}, { agents: { clerk } });
    const user = (await lw.client.createUser({ id: uniqueName('member-') })).id;
    const client = lw.client.as(user);
    const { page } = await signedIn(lw, { user, path: '/jobs' });
    await page.getByText('No jobs yet').waitFor();
    await assertAccessible(page);
    await shoot(page, 'jobs-empty');

    const run = async (agent) => (await client.waitForJob((await client.startJob({ agent, prompt: PROMPT })).id)).id;
    const oldest = await run('desk');
    await lw.db`
      insert into longwatch.jobs (id, agent, user_id, task_queue, is_pass, capabilities, budget, lineage, prompted, status, ended_at)
      select id || '-' || n, agent, user_id, task_queue, true, capabilities, budget, lineage, prompted, status, ended_at
      from longwatch.jobs, generate_series(1, 50) n where id = ${oldest}`;
    const [failed] = await Promise.all([run('clerk'), run('desk')]);
    const rows = page.getByRole('list', { name: 'Jobs' }).getByRole('listitem');
    const shows = (count) => until(async () => (await rows.count()) === count);
    await page.reload();
    await shows(50);
    await assertAccessible(page);
    await shoot(page, 'jobs', { fullPage: false });
    await button(page, 'Show more').click();
    await shows(53);
    assert.equal(await rows.last().getByRole('link').getAttribute('href'), `/jobs/${oldest}`);
    assert.equal(await button(page, 'Show more').count(), 0);

    await page.getByLabel('Status').selectOption('failed');
    await shows(1);
    await rows.getByText(/^Error: /).waitFor();
    await rows.getByRole('link', { name: /^Settle ticket 4411\. The customer/ }).waitFor();
    await page.getByLabel('Agent', { exact: true }).selectOption('desk');
    await page.getByText('No failed jobs').waitFor();
    assert.equal(new URL(page.url()).search, '?status=failed&agent=desk');
    await page.goto('/jobs?agent=clerk');
    await shows(1);
    await rows.getByRole('link').click();
    await page.waitForURL(`/jobs/${failed}`);
    await page.getByRole('heading', { level: 1, name: /^Settle ticket 4411\./ }).waitFor();
    await page.getByText('Details for an admin').waitFor();
    assert.doesNotMatch(await page.getByRole('main').innerText(), /model_\w+|Attempt|Release|Temporal/);
    await assertAccessible(page);
    await shoot(page, 'job-failed-member');

    await page.goto(`/jobs/${await lw.start()}`);
    await page
      .getByRole('alert')
      .getByText(/you have no job/i)
      .waitFor();
    await assertAccessible(page);
    await shoot(page, 'job-unknown');
  });

  it('shows only the controls that the agent takes, and pauses, funds and cancels a job', async () => {
    const thinking = () => gate().opened.then(() => 'Done.');
    const agent = (capabilities) => ({ model: recordingModel(thinking).model, instructions: 'Wait.', capabilities });
    const agents = { watched: agent([]), stoppable: agent(['cancel']) };
    const lw = await desk([call('refund', { amount: 49 })], { tools: { refund: spyTool().tool } }, { agents });
    const { page } = await signedIn(lw);
    async function controlsOf(name) {
      const { id } = await lw.client.startJob({ agent: name, prompt: 'Settle ticket 4411.' });
      await page.goto(`/jobs/${id}`);
      await transcriptOf(page).getByText('Settle ticket 4411.').waitFor();
      const controls = page.getByRole('button', { name: /^(Pause|Budget|Cancel|Send|Interrupt|Retry|Follow up)$/ });
      return { id, controls: await controls.allTextContents() };
    }
    assert.deepEqual((await controlsOf('watched')).controls, []);
    assert.deepEqual((await controlsOf('stoppable')).controls, ['Cancel']);
    const { id, controls } = await controlsOf('desk');
    assert.deepEqual(controls, ['Pause', 'Budget', 'Cancel', 'Send', 'Interrupt']);
    await page.getByRole('article', { name: 'desk asks to run refund' }).waitFor();
    await assertAccessible(page);
    await shoot(page, 'job-waiting');

    await button(page, 'Pause').click();
    await button(page, 'Resume').click();
    await transcriptOf(page).getByText('Resume by admin').waitFor();
    await button(page, 'Budget').click();
    await page.getByRole('dialog').getByLabel('Turns').fill('77');
    await assertAccessible(page);
    await shoot(page, 'job-budget', { fullPage: false });
    await button(page, 'Change it').click();
    await page.getByText('1 of 77').waitFor();
    await button(page, 'Budget').click();
    await page.getByRole('dialog').getByLabel('Turns').fill('1');
    await button(page, 'Change it').click();
    await page.getByRole('dialog').getByText('1 spent so far. The job needs a higher limit to go on.').waitFor();
    await button(page.getByRole('dialog'), 'Cancel').click();
    await button(page, 'Cancel').click();
    await page.getByLabel('Reason').fill('The customer withdrew it.');
    await button(page, 'Cancel the job').click();

    await page.getByText('It was cancelled.').waitFor();
    await transcriptOf(page).getByText('Cancel by admin').waitFor();
    assert.equal(await page.getByRole('button', { name: /^(Pause|Budget|Cancel|Send)$/ }).count(), 0);
    await assertAccessible(page);
    await shoot(page, 'job-cancelled');
    assert.deepEqual(
      (await lw.log(id, 'intervention')).map(({ kind, outcome, via }) => `${kind} ${outcome} ${via}`),
      ['pause_resume', 'pause_resume', 'update_budget', 'cancel'].map((kind) => `${kind} applied console`),
    );
  });

  it('takes a message, a budget and a cancel that were begun before the model was retried', async () => {
    let outage = gate();
    const overloaded = async () => {
      await outage.opened;
      outage = gate();
      throw Object.assign(new Error('overloaded'), { statusCode: 503 });
    };
    const lw = await desk(overloaded, { modelRetries: { max: 10, firstDelay: '10ms' } });
    const id = await lw.start('Settle ticket 4411.');
    const { page } = await signedIn(lw, { path: `/jobs/${id}` });
    async function retryModel() {
      const attempt = async () => (await lw.client.getJob(id)).target.attempt;
      const before = await attempt();
      outage.open();
      await until(async () => (await attempt()) > before);
    }

    await page.getByRole('textbox', { name: 'Message' }).fill('Check for fraud first.');
    await page.getByRole('main').getByRole('link', { name: 'Jobs' }).click();
    await page.getByRole('dialog').getByText('your message to the job').waitFor();
    await button(page, 'Keep it').click();
    await retryModel();
    await button(page, 'Send').click();
    await transcriptOf(page).getByText('Message by admin').waitFor();
    await button(page, 'Budget').click();
    await page.getByRole('dialog').getByLabel('Turns').fill('77');
    await retryModel();
    await button(page, 'Change it').click();
    await button(page, 'Cancel').and(page.locator('.danger')).click();
    await retryModel();
    await button(page, 'Cancel the job').click();

    await page.getByText('It was cancelled.').waitFor();
    await transcriptOf(page).getByText('The model did not answer. Trying again').first().waitFor();
    assert.deepEqual(
      (await lw.log(id, 'intervention')).map(({ kind, outcome }) => `${kind} ${outcome}`),
      ['inject_message applied', 'update_budget applied', 'cancel applied'],
    );
    await assertAccessible(page);
    await shoot(page, 'job-retried-model');
  });

  it('shows a job as cancelling while its write finishes, after a reload and in the list', async () => {
    const bank = gate();
    const refund = spyTool({ run: () => bank.opened });
    const lw = await desk([call('refund', { amount: 49 })], { tools: { refund: refund.tool } });
    const id = await lw.start('Refund ticket 4411.');
    await lw.answer((await lw.parked(id))[0], 'approve');
    await until(() => refund.runs.length === 1);
    const { page } = await signedIn(lw, { path: `/jobs/${id}` });
    const waiting = page.getByRole('status').getByText('It is waiting for refund to finish');
    await button(page, 'Cancel').click();
    await button(page, 'Cancel the job').click();
    await waiting.waitFor();

    await page.goto('/jobs');
    const row = page.getByRole('listitem').filter({ hasText: 'Refund ticket 4411.' });
    await row.getByText('Cancelling').waitFor();
    await row.getByRole('link').click();
    await waiting.waitFor();
    await transcriptOf(page).getByText('Cancel by admin').waitFor();
    assert.equal(await page.getByRole('button', { name: /^(Pause|Budget|Cancel|Send)$/ }).count(), 0);
    await assertAccessible(page);
    await shoot(page, 'job-cancelling');
    bank.open();
    await page.getByText('It was cancelled.').waitFor();
    assert.equal(await page.getByText('Cancelling').count(), 0);
  });

  it('says that a command was rejected, and shows those that wait for a worker, also after a reload', async () => {
    const lw = await desk([call('refund', { amount: 49 })], { tools: { refund: spyTool().tool } });
    const id = await lw.start();
    await lw.parked(id);
    const { page } = await signedIn(lw, { path: `/jobs/${id}` });
    const dialog = page.getByRole('dialog');
    await button(page, 'Budget').click();
    await dialog.getByLabel('Working time').fill('a while');
    await button(dialog, 'Change it').click();
    await dialog.getByRole('status').getByText('Rejected.').waitFor();
    assert.equal(await dialog.getByLabel('Working time').inputValue(), 'a while');
    await shoot(page, 'job-rejected', { fullPage: false });
    await button(dialog, 'Cancel').click();

    await lw.worker.stop();
    await button(page, 'Pause').click();
    await page.getByRole('textbox', { name: 'Message' }).fill('Check for fraud first.');
    await button(page, 'Send').click();
    await until(async () => (await lw.client.getJob(id)).pendingInterventions.length === 2);
    await page.reload();
    const received = page.getByRole('status').filter({ hasText: 'Received, waiting for a worker.' });
    await received.getByText('Pause, sent').waitFor();
    await received.getByText('Check for fraud first.').waitFor();
    await button(page, 'Resume').waitFor();
    await button(page, 'Cancel').click();
    await button(page, 'Cancel the job').click();
    await received.getByText('Cancel, sent').waitFor();
    await page.reload();
    await page.getByText('Cancelling', { exact: true }).waitFor();
    await page.getByText('The job is being cancelled, so this can no longer be answered.').waitFor();
    assert.equal(await page.getByRole('button', { name: /^(Resume|Budget|Cancel|Send|Approve)$/ }).count(), 0);
    const [waiting] = await lw.parked(id);
    await page.goto(`/approvals/${waiting.id}`);
    await page.getByText('The job is being cancelled, so this can no longer be answered.').waitFor();
    await page.goBack();
    await received.waitFor();
    await assertAccessible(page);
    await shoot(page, 'job-pending');

    await lw.deploy();
    await page.getByText('It was cancelled.').waitFor();
    assert.equal(await received.count(), 0);
  });

  it('follows a finished job up in one new job, which shows what was said, a page at a time', async () => {
    const lw = await desk(
      ({ messages, turn }) => (turn <= 50 ? call('lookup', { turn }) : `Heard ${messages.length}.`),
      { tools: { lookup: spyTool({ effect: 'read' }).tool }, budget: { maxTurns: 60 } },
    );
    const { id } = await lw.ended(await lw.start('Settle ticket 4411.'));
    const { page } = await signedIn(lw, { path: `/jobs/${id}` });
    const transcript = transcriptOf(page);
    await button(page, 'Follow up').click();
    await page.getByLabel('Prompt').fill('Now tell the customer.');
    await button(page, 'Start the job').dblclick();
    await transcript.getByText('Heard 103.').waitFor();
    await transcript.getByText('Heard 101.').waitFor();
    assert.match(await transcript.innerText(), /Heard 101\.\s+This job\s+Now tell the customer\./);
    assert.equal((await lw.db`select from longwatch.jobs where task_queue = ${lw.name}`).length, 2);
    await page.getByText('Only the last part is shown.').waitFor();
    await shoot(page, 'job-follow-up');

    await button(page, 'Show earlier messages').click();
    await transcript.getByText('Settle ticket 4411.').waitFor();
    await page.getByText('All of it is shown.').waitFor();
    assert.equal(await transcript.getByRole('link', { name: 'desk' }).getAttribute('href'), `/jobs/${id}`);
    await assertAccessible(page);

    await page.route('**/earlier*', (route) => route.abort());
    await page.reload();
    await page.getByRole('alert').getByText('did not answer').first().waitFor();
    await page.unroute('**/earlier*');
    await transcript.getByText('Heard 101.').waitFor();
  });

  it('retries a failed job, links to it in Temporal UI, and forks it after a turn', async () => {
    const lookup = spyTool({ effect: 'read' });
    let isDown = true;
    const script = ({ turn, messages }) => {
      if (turn === 1) return call('lookup', { ticket: 4411 });
      if (isDown) throw refusal();
      return messages.at(-1).role === 'user' ? 'Gave credit instead.' : 'Refunded the charge.';
    };
    const lw = await desk(script, { tools: { lookup: lookup.tool } });
    const id = await lw.start('Settle ticket 4411.');
    const serve = () => lw.serve({ temporalUiUrl: 'http://localhost:8233' });
    const { page } = await signedIn({ ...lw, serve }, { path: `/jobs/${id}` });
    await page.getByText('It failed.').waitFor();
    await assertAccessible(page);
    await shoot(page, 'job-failed');
    assert.equal(await button(page, 'Latest').count(), 0);

    isDown = false;
    await button(page, 'Retry').click();
    await transcriptOf(page).getByText('Refunded the charge.').waitFor();
    await button(page, 'Follow up').waitFor();
    const { target } = await lw.ended(id);
    assert.deepEqual(
      [target.attempt, await page.getByRole('link', { name: 'Open in Temporal UI' }).getAttribute('href')],
      [2, `http://localhost:8233/namespaces/default/workflows/${id}/${target.runId}/history`],
    );

    await button(page, 'Fork after turn 1').click();
    await page.getByLabel('Prompt').fill('Give credit.');
    await assertAccessible(page);
    await shoot(page, 'job-fork', { fullPage: false });
    await button(page, 'Start the job').click();
    await transcriptOf(page).getByText('Gave credit instead.').waitFor();
    await button(page, 'Follow up').waitFor();
    await transcriptOf(page).getByText('Earlier job').waitFor();
    const conversation = await transcriptOf(page).innerText();
    assert.match(conversation, /Earlier job[^]*Settle ticket 4411[^]*lookup[^]*after turn 1[^]*This job\s+Give credit/);
    assert.doesNotMatch(conversation, /Refunded the charge/);
    await assertAccessible(page);
    await shoot(page, 'job-forked');
    assert.notEqual(new URL(page.url()).pathname, `/jobs/${id}`);
    assert.deepEqual(
      [lw.requests.at(-1).messages.map(({ role }) => role), lookup.runs.length],
      [['user', 'assistant', 'tool', 'user'], 1],
    );
  });
});
