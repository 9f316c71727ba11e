import assert from 'node:assert/strict';
import { investigator, receiptsOf } from '../../investigations/helpers.js';
import { assertAccessible, shoot, signedIn } from './helpers.js';
import { needsChromium } from './chromium.js';

describe('an investigation in the console (a real browser)', () => {
  before(needsChromium);

  it('charts confidence as the steps arrive, and says at each what was chosen, what was passed over, and why', async () => {
    const lw = await investigator();
    const id = await lw.investigate();
    const { page } = await signedIn(lw, { path: `/jobs/${id}` });
    const chart = page.getByRole('slider', { name: 'Step' });
    const chosen = page.getByRole('group', { name: 'The chosen step' });
    await chosen.getByRole('heading', { name: 'Chose rotate' }).waitFor();
    await page.getByRole('article').waitFor();
    await shoot(page, 'investigation-waiting');
    await page.getByRole('button', { name: 'Approve', exact: true }).click();
    await page.getByRole('heading', { name: 'Summary' }).waitFor();
    await chosen.getByRole('heading', { name: 'Completed' }).waitFor();

    const receipts = await receiptsOf(lw, id);
    const history = await page.getByRole('list', { name: 'How confidence changed' }).locator('li').allTextContents();
    assert.match(
      history.join('\n'),
      /^logs: \d+% at step .*confirmed at step .*mended at step \d+\ndumps: \d+% at step/,
    );
    assert.equal(await chart.getAttribute('aria-valuenow'), String(receipts.at(-1).step));

    const { step, why, passedOver, beliefs } = receipts.find(({ command }) => command.action === 'checkLogs');
    await chart.press('Home');
    for (let at = receipts[0].step; at < step; at++) await chart.press('ArrowRight');
    await chosen.getByRole('heading', { name: `Step ${step}: Chose checkLogs` }).waitFor();
    const told = (await chosen.innerText()).toLowerCase();
    assert.ok(passedOver.some(({ action }) => action === 'checkDumps'));
    for (const text of [why, ...passedOver.flatMap(({ action, detail }) => [action, detail])])
      assert.ok(told.includes(text.toLowerCase()), `"${text}" is not in: ${told}`);
    assert.deepEqual(
      await page
        .getByRole('list', { name: `Hypotheses at step ${step}` })
        .locator('li')
        .allTextContents(),
      beliefs.map(({ hypothesis, confidence }) => `${hypothesis}${Math.round(confidence * 100)}%`),
    );
    await assertAccessible(page);
    await shoot(page, 'investigation');
    await page.emulateMedia({ colorScheme: 'dark' });
    await shoot(page, 'investigation-dark');

    await chart.click({ position: { x: 5, y: 50 } });
    await chosen.getByRole('heading', { name: `Step ${receipts[0].step}: Chose usage` }).waitFor();
    assert.ok(await page.getByRole('button', { name: 'Previous step' }).isDisabled());
  });
});
