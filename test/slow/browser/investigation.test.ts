import assert from 'node:assert/strict';
import { investigator, receiptsOf } from '../../investigations/helpers.js';
import { assertAccessible, shoot, signedIn } from './helpers.js';
import { needsChromium } from './chromium.js';

describe('an investigation in the console (a real browser)', () => {
  before(needsChromium);

  it('leads with four plain sentences, charts the steps as they arrive, and keeps the numbers behind a disclosure', async () => {
    const lw = await investigator({ actions: { rotate: { cost: 1200 } }, limits: { maxCost: 2000 } });
    const id = await lw.investigate();
    const { page } = await signedIn(lw, { path: `/jobs/${id}` });
    const chart = page.getByRole('slider', { name: 'Step' });
    const chosen = page.getByRole('group', { name: 'The chosen step' });
    const summary = page.locator('section', { has: page.getByRole('heading', { name: 'Summary' }) });
    await chosen.getByRole('heading', { name: 'Chose “rotate”, to fix “Logs fill the disk”' }).waitFor();
    await summary.getByText('Someone needs to approve or deny its request to run “rotate”.').waitFor();
    assert.ok((await summary.boundingBox()).y < (await page.getByRole('article').boundingBox()).y);
    await shoot(page, 'investigation-waiting');
    await page.getByRole('button', { name: 'Approve', exact: true }).click();
    await summary.getByText('Nothing more is needed.').waitFor();
    await chosen.getByRole('heading', { name: 'Finished' }).waitFor();
    assert.deepEqual(await summary.locator('dt, dd').allTextContents(), [
      'Suspected',
      'Looking at web-1, it suspected “Logs fill the disk” and “Core dumps fill the disk”.',
      'Seen',
      'The checks showed: log gb was 80; used was 97; growing was true; later: used was 40.',
      'Concluded',
      'It confirmed “Logs fill the disk”, and ran the fix, which a later check showed to have worked.',
      'What to do',
      'Nothing more is needed.',
    ]);

    const receipts = await receiptsOf(lw, id);
    const history = await page
      .getByRole('list', { name: 'How each likelihood changed' })
      .locator('li')
      .allTextContents();
    assert.match(
      history.join('\n'),
      /^Logs fill the disk: \d+% likely at step .*confirmed at step .*treated at step \d+\nCore dumps fill the disk: \d+% likely/,
    );
    assert.equal(await chart.getAttribute('aria-valuenow'), String(receipts.at(-1).step));

    const { step, why, passedOver } = receipts.find(({ command }) => command.action === 'checkLogs');
    await chart.press('Home');
    for (let at = receipts[0].step; at < step; at++) await chart.press('ArrowRight');
    await chosen.getByRole('heading', { name: `Step ${step}: Chose “check logs”` }).waitFor();
    assert.match(await chosen.innerText(), /expected to tell the most[^]*Check dumps: another step came first/);
    assert.doesNotMatch(await chosen.innerText(), /bits|checkDumps/);
    await chosen.getByText('Technical details').press('Enter');
    const told = (await chosen.innerText()).toLowerCase();
    assert.ok(passedOver.some(({ action }) => action === 'checkDumps'));
    for (const text of [why, ...passedOver.flatMap(({ action, detail }) => [action, detail])])
      assert.ok(told.includes(text.toLowerCase()), `"${text}" is not in: ${told}`);
    assert.deepEqual(
      await page
        .getByRole('list', { name: `Possible problems at step ${step}` })
        .locator('li')
        .allTextContents(),
      ['Logs fill the disk86% likely', 'Core dumps fill the disk12% likely'],
    );
    await chart.press('End');
    await chosen.getByText('1,206', { exact: true }).waitFor();
    await assertAccessible(page);
    await shoot(page, 'investigation');
    await page.emulateMedia({ colorScheme: 'dark' });
    await shoot(page, 'investigation-dark');

    await chart.click({ position: { x: 5, y: 50 } });
    await chosen.getByRole('heading', { name: `Step ${receipts[0].step}: Chose “usage”` }).waitFor();
    assert.ok(await page.getByRole('button', { name: 'Previous step' }).isDisabled());
  });
});
