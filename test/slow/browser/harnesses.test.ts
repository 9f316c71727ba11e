import assert from 'node:assert/strict';
import { harnessDesk, untilStopped } from '../../harnesses/support.js';
import { spyTool } from '../../support/longwatch.js';
import { gate } from '../../support/until.js';
import { needsChromium } from './chromium.js';
import { assertAccessible, shoot, signedIn } from './helpers.js';

describe("a harness's job in the console (a real browser)", () => {
  before(needsChromium);

  it('shows only the controls that work, and what the harness said and did', async () => {
    async function run(host) {
      await host.say('Looking at the charge.');
      await host.progress('Read charges.csv');
      const { status } = await host.call('refund', { amount: 40 }, { key: 'refund-1' });
      return `The refund is ${status}.`;
    }
    const lw = await harnessDesk(
      { run, hold: '1ms', capabilities: ['cancel', 'respond_to_approval'] },
      { tools: { refund: spyTool().tool } },
    );
    const id = await lw.start('Settle ticket 4411.');
    await lw.stopped(id);
    const { page } = await signedIn(lw, { path: `/jobs/${id}` });
    const button = (name) => page.getByRole('button', { name });
    await page.getByText('Read charges.csv').waitFor();
    await button(/^Cancel$/).waitFor();
    assert.equal(await button(/^(Pause|Budget|Send|Interrupt)$/).count(), 0);
    await assertAccessible(page);
    await shoot(page, 'harness-parked');

    await button(/^Approve/).click();
    await button('Follow up').waitFor();
    assert.equal(await page.getByText('Looking at the charge.').count(), 1);
    assert.equal(await page.getByTitle(/^Fork after/).count(), 0);
    await shoot(page, 'harness-done');

    await page.goto(new URL('/agents/desk', page.url()).href);
    await page.getByText('Run by a harness').waitFor();
  });

  it('shows each message as it is written, and then once', async () => {
    const seen = [gate(), gate(), gate()];
    async function run(host) {
      for (const [at, { opened }] of seen.entries()) {
        const timer = setInterval(() => host.stream(`Draft ${at}. `), 50);
        await opened;
        clearInterval(timer);
        await host.say(`Message ${at}.`);
        if (at > 0) await host.report({ tokens: 1 });
      }
      await untilStopped(host);
    }
    const lw = await harnessDesk({ run });
    const { page } = await signedIn(lw, { path: `/jobs/${await lw.start()}` });
    for (const [at, { open }] of seen.entries()) {
      await page.getByText(`Draft ${at}.`).waitFor();
      open();
      await page.getByText(`Message ${at}.`).waitFor();
      assert.equal(await page.getByText(`Draft ${at}.`).count(), 0);
    }
  });
});
