import assert from 'node:assert/strict';
import { call, desk, recordingModel, spyTool } from '../../support/longwatch.js';
import { gate, until } from '../../support/until.js';
import { assertAccessible, DESKTOP, PHONE, shoot, signedIn } from './helpers.js';
import { needsChromium } from './chromium.js';

const button = (within, name) => within.getByRole('button', { name, exact: true });
const transcriptOf = (page) => page.getByRole('region', { name: 'Transcript' });
const rowsOf = (page) => transcriptOf(page).locator('li[data-index]');
const kindsOf = (page) =>
  rowsOf(page).evaluateAll((rows) => rows.map((row) => row.querySelector('[role=img]').ariaLabel));

/** A model whose first reply is written by the test, a piece at a time, and never ends. */
function dictatedModel(script) {
  const { model, requests } = recordingModel(script);
  let writer;
  async function doStream(options) {
    if (writer) return model.doStream(options);
    const stream = new ReadableStream({ start: (controller) => void (writer = controller) });
    options.abortSignal.addEventListener('abort', () => writer.error(options.abortSignal.reason));
    return { stream };
  }
  const write = async (delta) => (await until(() => writer)).enqueue({ type: 'text-delta', id: 'text', delta });
  return { model: { ...model, doStream }, requests, write };
}

const MARKUP = [
  '<script>document.title = "taken"</script>',
  '<img src="https://images.invalid/a.png" onerror="document.title = \'taken\'"> <iframe src="/healthz"></iframe>',
  '<a href="javascript:document.title=1">raw</a> [click](javascript:document.title=1) [data](data:text/html,x)',
  '![chart](https://images.invalid/b.png?secret=1) ![local](/pixel.png)',
  '[https://bank.invalid](https://elsewhere.invalid/pay) [sign in](https://bank.invalid@elsewhere.invalid/)',
  'invoice\u202efdp.exe \u001b[31mred and an entity &#x202e; too',
].join('\n\n');

describe("a job's transcript (a real browser, scripted model)", () => {
  before(needsChromium);

  it('streams a reply in, and shows an interrupt where it cut the reply short', async () => {
    const answer = gate();
    const { model, requests, write } = dictatedModel(() => answer.opened.then(() => 'No sign of fraud.'));
    const lw = await desk([], { model });
    const id = await lw.start('Settle ticket 4411.');
    const { page } = await signedIn(lw);
    const listening = page.waitForResponse((response) => response.request().resourceType() === 'eventsource');
    await page.goto(`/jobs/${id}`);
    await listening;
    const transcript = transcriptOf(page);
    await write('The customer was charged twice, ');
    await transcript.getByText('The customer was charged twice,').waitFor();
    await write('so I will refund');
    await transcript.getByText('The customer was charged twice, so I will refund').waitFor();
    await page.getByRole('textbox', { name: 'Message' }).fill('Check for fraud first.');
    await assertAccessible(page);
    await shoot(page, 'job-streaming');

    await button(page, 'Interrupt').click();
    await page.getByRole('status').getByText('Applied.').waitFor();
    await transcript.getByText('so I will refund').waitFor({ state: 'detached' });
    await until(() => requests.length === 1);
    await shoot(page, 'job-interrupted');
    answer.open();
    await transcript.getByText('Completed').waitFor();

    assert.deepEqual(await kindsOf(page), ['Message', 'Intervention', 'Message', 'Reply', 'End']);
    assert.match(await rowsOf(page).nth(1).innerText(), /^Interrupt by admin\s+Applied/);
    assert.equal(await transcript.getByText('Check for fraud first.').count(), 1);
    assert.match(requests[0].messages.at(-1).text, /Check for fraud first\./);
  });

  it('pairs each call with its result, and shows a sub-agent and what the budget has left', async () => {
    const usage = { input: 900, output: 100 };
    const second = gate();
    const lookup = spyTool({
      effect: 'read',
      async run({ charge }) {
        if (charge === 'ch_101') return second.opened.then(() => ({ charge, plan: 'Team', amount: 49 }));
        throw new Error('there is no charge ch_999');
      },
    });
    const report = `## Ticket 4411\n\nThe **Team** plan was charged twice:\n\n| Charge | Amount |\n|-|-|\n| \`ch_101\` | $49 |\n| \`ch_102\` | $49 |\n\n- Refund the second\n- Tell the customer`;
    const calls = ['ch_101', 'ch_999'].map((charge) => ({ tool: 'lookup', args: { charge } }));
    const replies = [
      { text: 'I will look at both charges.', calls },
      call('ask', { prompt: 'Is it fraud?' }),
      { text: report },
    ];
    const clerk = { model: recordingModel([{ text: 'It is not fraud.', usage }]).model, instructions: 'Check.' };
    const lw = await desk(
      replies.map((reply) => ({ ...reply, usage })),
      { tools: { lookup: lookup.tool, ask: { agent: 'clerk' } }, budget: { maxTurns: 5, maxTokens: 20_000 } },
      { agents: { clerk } },
    );
    const id = await lw.start('Settle ticket 4411.');
    const { page } = await signedIn(lw, { path: `/jobs/${id}` });
    const callOf = (charge) => rowsOf(page).filter({ has: page.getByRole('button', { name: `"${charge}"` }) });
    await callOf('ch_101').getByText('No result yet').waitFor();
    second.open();
    await button(page, 'Follow up').waitFor();
    await transcriptOf(page).getByRole('cell', { name: 'ch_102' }).waitFor();
    await callOf('ch_101').getByText('"plan":"Team"').waitFor();
    await rowsOf(page).filter({ hasText: 'Handed to' }).getByText('Completed').waitFor();
    await shoot(page, 'job');
    await page.emulateMedia({ colorScheme: 'dark' });
    await shoot(page, 'job-dark');
    await page.emulateMedia({ colorScheme: 'light' });

    for (const charge of ['ch_101', 'ch_999']) await callOf(charge).getByRole('button', { name: 'lookup' }).click();
    assert.match(await callOf('ch_101').locator('pre').innerText(), /"plan": ?"Team"/);
    assert.match(await callOf('ch_999').innerText(), /Error[^]*there is no charge ch_999/);
    const meter = (name) => page.getByRole('meter', { name }).evaluate((bar) => [bar.ariaValueNow, bar.ariaValueMax]);
    assert.deepEqual(await meter('Turns'), ['4', '5']);
    assert.deepEqual(await meter('Tokens'), ['4000', '20000']);
    await assertAccessible(page);
    await shoot(page, 'job-opened');

    await transcriptOf(page).getByRole('link', { name: 'clerk' }).click();
    await page.getByRole('heading', { name: 'Is it fraud?' }).waitFor();
    await transcriptOf(page).getByText('It is not fraud.').waitFor();
    await assertAccessible(page);
    await shoot(page, 'job-sub-agent');
    assert.equal(await page.getByRole('link', { name: 'The job that called it' }).getAttribute('href'), `/jobs/${id}`);
  });

  it("shows the markup in a tool's result and a model's reply as text, and loads none of it", async () => {
    const read = spyTool({ effect: 'read', run: () => MARKUP });
    const lw = await desk([call('read', { page: MARKUP }), MARKUP], { tools: { read: read.tool } });
    const { id } = await lw.ended(await lw.start('Read the <b>page</b>.'));
    const { page } = await signedIn(lw);
    const fetched = [];
    page.on('request', (request) => fetched.push(request.url()));
    await page.goto(`/jobs/${id}`);
    const transcript = transcriptOf(page);
    await transcript.getByRole('button', { name: /^read/ }).click();
    const [result, reply] = [transcript.locator('pre').last(), rowsOf(page).nth(2)];

    assert.equal(await result.textContent(), MARKUP.replace('\u202e', '\\u202e').replace('\u001b', '\\u001b'));
    assert.deepEqual(await reply.locator('mark').allTextContents(), ['\\u202e', '\\u001b', '\\u202e']);
    for (const text of ['<script>document.title', '(javascript:document.title=1)', '[Image: chart] (https://images'])
      assert.ok((await reply.innerText()).includes(text), text);
    assert.equal(await transcript.locator('script, img, iframe, b, [onerror], [src]').count(), 0);
    assert.deepEqual(await transcript.locator('a').evaluateAll((links) => links.map((a) => [a.href, a.text, a.rel])), [
      ['https://elsewhere.invalid/pay', 'https://elsewhere.invalid/pay', 'noopener noreferrer'],
    ]);
    await assertAccessible(page);
    await transcript.getByRole('button', { name: /^read/ }).click();
    await shoot(page, 'job-markup');

    await page.goto('/jobs');
    await page.getByText('<script>document.title').first().waitFor();
    assert.deepEqual(
      fetched.filter((url) => /\.invalid|pixel|healthz/.test(url)),
      [],
    );
  });

  it('keeps few rows of a 2,000-turn job in the page, and reaches both of its ends', async () => {
    const lw = await desk(['Looked at ticket 1.']);
    const { id } = await lw.ended(await lw.start('Look at every ticket.'));
    const entries = Array.from({ length: 1999 }, (_, at) => at + 2).flatMap((turn) => {
      const shared = { callId: `call_${turn}`, tool: 'lookup' };
      return [
        {
          type: 'message',
          role: 'assistant',
          turn,
          text: `Looked at ticket ${turn}.${'\n\nIt is open.'.repeat(turn % 3)}`,
        },
        { type: 'tool_call', ...shared, turn, args: { ticket: turn } },
        { type: 'tool_result', ...shared, status: 'ok', text: `Ticket ${turn} is open.` },
      ];
    });
    await lw.db`
      with ending as (
        update longwatch.log set seq = seq + ${entries.length} where job_id = ${id} and entry->>'type' = 'end' returning seq
      )
      insert into longwatch.log (job_id, seq, entry)
      select ${id}, seq - ${entries.length} - 1 + n, entry
      from ending, json_array_elements(${JSON.stringify(entries)}::text::json) with ordinality as seeded (entry, n)`;
    const { page } = await signedIn(lw, { path: `/jobs/${id}` });
    const transcript = transcriptOf(page);
    async function assertInSight(text) {
      const row = transcript.getByText(text, { exact: true });
      await until(async () => {
        const [inner, outer] = [await row.boundingBox(), await transcript.boundingBox()];
        return inner && inner.y >= outer.y && inner.y + inner.height <= outer.y + outer.height;
      });
      const nodes = await page.locator('body *').count();
      assert.ok(nodes < 1500, `${nodes} nodes`);
    }

    await assertInSight('Completed');
    await assertInSight('Looked at ticket 2000.');
    assert.equal(await rowsOf(page).first().getAttribute('aria-setsize'), '4001');
    await assertAccessible(page);
    await shoot(page, 'job-long');
    await button(page, 'Start').click();
    await assertInSight('Look at every ticket.');

    await button(page, 'Latest').click();
    await assertInSight('Completed');
    await page.setViewportSize({ ...DESKTOP, height: 600 });
    await assertInSight('Completed');

    await transcript.hover();
    await page.mouse.wheel(0, -80_000);
    await until(async () => Number(await rowsOf(page).first().getAttribute('data-index')) < 3000);
    await page.setViewportSize(PHONE);
    await transcript.press('End');
    await assertInSight('Completed');
    await transcript.press('Home');
    await assertInSight('Look at every ticket.');
    await assertAccessible(page);
  });
});
