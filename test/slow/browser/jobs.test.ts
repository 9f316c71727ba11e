import assert from 'node:assert/strict';
import { call, desk, recordingModel, spyTool, uniqueName } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';
import { assertAccessible, shoot, signedIn } from './helpers.js';
import { needsChromium } from './chromium.js';

const button = (within, name) => within.getByRole('button', { name, exact: true });
const transcriptOf = (page) => page.getByRole('region', { name: 'Transcript' });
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

    const run = async (agent) => (await client.waitForJob((await client.startJob({ agent, prompt: 'Go.' })).id)).id;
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
    await page.getByLabel('Agent', { exact: true }).selectOption('desk');
    await page.getByText('No failed jobs').waitFor();
    assert.equal(new URL(page.url()).search, '?status=failed&agent=desk');
    await page.goto('/jobs?agent=clerk');
    await shows(1);
    await rows.getByRole('link').click();
    await page.waitForURL(`/jobs/${failed}`);

    await page.goto(`/jobs/${await lw.start()}`);
    await page.getByRole('alert').getByText('unknown_job').waitFor();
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

  it('refuses a message that was written to an earlier attempt, and aims it anew only when asked to', async () => {
    const outage = gate();
    let calls = 0;
    const lw = await desk(async () => {
      await (++calls === 1 ? outage : gate()).opened;
      throw refusal();
    });
    const id = await lw.start('Settle ticket 4411.');
    const { page } = await signedIn(lw, { path: `/jobs/${id}` });
    await until(() => calls === 1);
    const box = page.getByRole('textbox', { name: 'Message' });
    await box.fill('Check for fraud first.');
    outage.open();
    await page.getByText('The job ended before it got this.').waitFor();
    await button(page, 'Retry').click();
    await until(() => calls === 2);

    await button(page, 'Interrupt').click();
    await page.getByRole('status').getByText('The job had moved on, so nothing changed.').waitFor();
    await transcriptOf(page).getByText('The job had moved on', { exact: true }).waitFor();
    const sent = async () =>
      (await lw.log(id, 'intervention')).map(({ command, outcome }) => [command.attempt, outcome]);
    assert.deepEqual(await sent(), [[1, 'stale_target']]);
    assert.deepEqual(
      [await box.inputValue(), await button(page, 'Send').isDisabled()],
      ['Check for fraud first.', true],
    );
    await assertAccessible(page);
    await shoot(page, 'job-stale');

    await button(page, 'Send again').click();
    await until(() => lw.requests.at(-1).messages.at(-1).text.includes('Check for fraud first.'));
    assert.deepEqual(await sent(), [
      [1, 'stale_target'],
      [2, 'applied'],
    ]);
  });

  it('says that a command was rejected, and follows one that no worker has answered until one does', async () => {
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
    await page.getByRole('status').getByText('No worker has answered yet.').waitFor();
    await lw.deploy();
    await page.getByRole('status').getByText('Applied.').waitFor();
    await button(page, 'Resume').waitFor();
  });

  it('follows a finished job up in one new job, which knows what was said', async () => {
    const lw = await desk(({ messages }) => `Heard ${messages.length}.`);
    const id = await lw.start('Settle ticket 4411.');
    const { page } = await signedIn(lw, { path: `/jobs/${id}` });
    await button(page, 'Follow up').click();
    await page.getByLabel('Prompt').fill('Now tell the customer.');
    await button(page, 'Start the job').dblclick();
    await transcriptOf(page).getByText('Heard 3.').waitFor();

    assert.deepEqual(
      lw.requests.at(-1).messages.map(({ text }) => text),
      ['Settle ticket 4411.', 'Heard 1.', 'Now tell the customer.'],
    );
    assert.equal((await lw.db`select from longwatch.jobs where task_queue = ${lw.name}`).length, 2);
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
    await shoot(page, 'job-forked');
    assert.notEqual(new URL(page.url()).pathname, `/jobs/${id}`);
    assert.deepEqual(
      [lw.requests.at(-1).messages.map(({ role }) => role), lookup.runs.length],
      [['user', 'assistant', 'tool', 'user'], 1],
    );
  });
});
