import assert from 'node:assert/strict';
import { connectClient, gateway, textOf } from '../../gateway/helpers.js';
import { spyTool } from '../../support/longwatch.js';
import { until } from '../../support/until.js';
import { needsChromium } from './chromium.js';
import { assertAccessible, shoot, signedIn } from './helpers.js';

describe('the gateway in the console (a real browser)', () => {
  before(needsChromium);

  it("shows its address, and a client's call as a job that can be approved", async () => {
    const { lw, id } = await gateway({ tools: { refund: spyTool({ description: 'Refund a charge' }).tool } });
    const { page, token } = await signedIn(lw, { path: `/agents/${id}` });
    const button = (name) => page.getByRole('button', { name });
    const address = await page.getByText(`/mcp/${id}`).textContent();
    assert.equal(await page.getByText('Start a job').count(), 0);
    await assertAccessible(page);
    await shoot(page, 'gateway-agent');

    const { call } = await connectClient(address, token);
    const refunding = call('refund', { amount: 40 });
    const job = await until(async () => (await lw.client.listJobs({ agent: id })).items[0]);
    await page.goto(new URL(`/jobs/${job.id}`, address).href);
    await button(/^Approve/).click();
    assert.equal(textOf(await refunding), 'done');

    await button(/^Cancel$/).waitFor({ state: 'detached' });
    await page.getByText('done', { exact: true }).first().waitFor();
    assert.equal(await button('Follow up').count(), 0);
    await shoot(page, 'gateway-job');
  });
});
