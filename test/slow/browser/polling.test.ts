import assert from 'node:assert/strict';
import { installation } from '../../support/longwatch.js';
import { until } from '../../support/until.js';
import { needsChromium } from './chromium.js';
import { signedIn } from './helpers.js';

describe('what an open console tab polls', () => {
  before(needsChromium);

  it('is less when nobody uses the tab, resumes when someone returns, and is nothing when it is hidden', async () => {
    const { page } = await signedIn(await installation());
    await page.clock.install();
    await page.reload();
    await page.getByRole('heading', { name: 'Inbox', exact: true }).waitFor();
    let [sent, answered] = [0, 0];
    await page.route('**/api/**', async (route) => {
      sent++;
      await route.fulfill({ response: await route.fetch() });
      answered++;
    });
    async function countRequests(seconds: number) {
      const before = sent;
      for (let passed = 0; passed < seconds; passed += 2) {
        await page.clock.runFor(2000);
        await until(() => answered === sent);
      }
      return sent - before;
    }

    await page.clock.fastForward(60_000);
    await countRequests(6);
    const unattended = await countRequests(20);
    // With the clock stopped, no poll can come due.
    await page.clock.pauseAt((await page.evaluate('Date.now()')) + 60_000);
    await countRequests(2);
    const refetched = page.waitForRequest('**/api/**');
    await page.mouse.move(5, 5);
    await refetched;
    await countRequests(10);
    const attended = await countRequests(20);
    await page.evaluate(`Object.defineProperty(document, 'visibilityState', { value: 'hidden' }); undefined`);
    await countRequests(2);

    assert.ok(unattended > 0 && unattended < attended / 2, `${unattended} requests, against ${attended}`);
    assert.equal(await countRequests(20), 0);
  });
});
