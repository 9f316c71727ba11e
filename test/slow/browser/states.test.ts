// Every page at phone width, in each state that it can be in.
import assert from 'node:assert/strict';
import type { Page } from 'playwright-core';
import { emptyDatabase } from '../../passes/helpers.js';
import { installation, uniqueName } from '../../support/longwatch.js';
import { needsChromium } from './chromium.js';
import { crowd, CROWDED, furnished, LISTS } from './crowd.js';
import { findViolations, PHONE, shoot, signedIn } from './helpers.js';
import { findKeyboardFaults } from './keyboard.js';

const FORMS = ['/settings', '/notes/new'];
/** A page's own data. The shell needs to know who is signed in before it shows any page. */
const isPageData = ({ pathname }: URL) => pathname.startsWith('/api/') && pathname !== '/api/me';

/** Opens each page, and gathers what `inspect`, axe and the keyboard find, so that one run reports every fault. */
async function assertEach(
  page: Page,
  state: string,
  paths: string[],
  inspect: (path: string) => Promise<string | false>,
) {
  const faults: string[] = [];
  for (const path of paths) {
    await page.goto(path);
    await page.locator('main h1').waitFor();
    const found = [await inspect(path), ...(await findViolations(page)), ...(await findKeyboardFaults(page))];
    faults.push(...found.flatMap((fault) => (fault ? `${path}: ${fault}` : [])));
    await shoot(page, `${state}${path.replace(/\W+/g, '-')}`, { fullPage: false });
  }
  assert.deepEqual(faults, []);
}

const count = (page: Page, selector: string) => page.locator(`main ${selector}`).count();
const loaded = (page: Page) => page.waitForFunction(() => !document.querySelector('main .loading'));

describe('every page of the console (scripted models)', function () {
  this.timeout(300_000);
  before(needsChromium);

  it('says that it is empty', async () => {
    const lw = await installation();
    await emptyDatabase(lw.db);
    const { page } = await signedIn(lw, { viewport: PHONE });
    await assertEach(page, 'empty', [...LISTS, ...FORMS], async () => {
      await loaded(page);
      if (await count(page, '[role=alert]')) return 'shows an error';
      return (await count(page, ':is(.empty, li, form)')) === 0 && 'is blank';
    });
  });

  it('shows a member no command and no error', async () => {
    const lw = await installation();
    const { id: user } = await lw.client.createUser({ id: uniqueName('u') });
    const { page } = await signedIn(lw, { user });
    for (const path of [...LISTS, ...FORMS]) {
      await page.goto(path);
      await page.locator('main h1').waitFor();
      await loaded(page);
      assert.doesNotMatch(await page.locator('main').textContent(), /npx|longwatch [a-z]/, path);
      assert.equal(await count(page, '[role=alert]'), 0, path);
    }
  });

  it('shows that it is loading, and then that it failed, and never that it is empty', async () => {
    const lw = await furnished();
    const { page } = await signedIn(lw, { viewport: PHONE });
    const paths = [...LISTS, ...lw.details];
    const claimsEmpty = async () => (await count(page, '.empty')) > 0 && 'claims to be empty';

    await page.route(isPageData, () => {});
    await assertEach(page, 'loading', paths, async () =>
      (await count(page, '.loading')) === 0 ? 'does not show that it is loading' : claimsEmpty(),
    );

    const error = { code: 'internal_error', message: 'something went wrong.' };
    await page.route(isPageData, (route) => route.fulfill({ status: 500, json: { error } }));
    await assertEach(page, 'failed', paths, async () => {
      await page.getByRole('button', { name: 'Try again' }).first().waitFor();
      await loaded(page);
      return claimsEmpty();
    });

    await page.unrouteAll({ behavior: 'ignoreErrors' });
    await page.goto('/notes/note?path=plan.md');
    await page.getByRole('heading', { name: 'Plan', exact: true }).waitFor();
    await page.route(isPageData, (route) => route.fulfill({ status: 500, json: { error } }));
    await page.getByText('The server reported an error. What you see may be out of date.').waitFor();
  });

  it('shows only a part of 10,000 rows', async () => {
    const lw = await furnished();
    await crowd(lw);
    const { page } = await signedIn(lw, { viewport: PHONE });
    await assertEach(page, 'crowded', [...LISTS, ...lw.details], async (path) => {
      await loaded(page);
      if (await count(page, '[role=alert]')) return 'shows an error';
      const rows = await count(page, ':is(li, article, option, tr)');
      if (CROWDED.test(path) && rows < 10) return `has only ${rows} rows`;
      return rows > 500 && `has ${rows} rows at once`;
    });
  });
});
