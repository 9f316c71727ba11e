import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Page } from 'playwright-core';
import { caller, idleDesk } from '../../kernel/http/helpers.js';
import { afterTest } from '../../support/cleanup.js';
import { call, desk, installation, spyTool } from '../../support/longwatch.js';
import { until } from '../../support/until.js';
import { assertAccessible, openPage, shoot, signedIn } from './helpers.js';
import { needsChromium } from './chromium.js';

const heading = (page: Page, name: string) => page.getByRole('heading', { name, exact: true }).waitFor();

async function enterToken(page: Page, token: string) {
  await page.getByLabel('Your token').fill(token);
  await page.getByRole('button', { name: 'Sign in' }).click();
}

/** Another server of this test's, with one page. To a browser, `localhost` and 127.0.0.1 are different sites. */
async function neighbour(name: string, html: () => string) {
  const server = createServer((_request, response) => response.setHeader('content-type', 'text/html').end(html()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => server.close().closeAllConnections());
  return `http://${name}:${(server.address() as AddressInfo).port}`;
}

describe('signing in to the console (scripted model)', () => {
  before(needsChromium);

  it('takes a link once, and leaves neither its code nor the cookie where a script could read it', async () => {
    const admin = caller(await (await installation()).serve());
    const link = (await admin.post('/api/session/links')).body.url;
    const { page } = await openPage(admin.url);

    await page.goto(link);
    await heading(page, 'Inbox');
    assert.equal(page.url(), `${admin.url}/`);
    assert.equal(await page.evaluate('cookieStore.getAll().then((all) => all.length + sessionStorage.length)'), 0);
    await page.reload();
    await heading(page, 'Inbox');

    const late = (await openPage(admin.url)).page;
    await late.goto(link);
    await late.getByText(/link has been used or has expired/).waitFor();
    assert.equal(late.url(), `${admin.url}/signin`);
    await assertAccessible(late);
    await shoot(late, 'sign-in-used-link');
    assert.match(await late.locator('main').innerText(), /Sign in with your token.*Ask an admin for one/s);
    assert.doesNotMatch(await late.locator('main').innerText(), /npx|longwatch console/);

    // The refusal comes after the page has learnt who is signed in, and must not make it forget.
    await page.route('**/api/session', async (route) => {
      await page.waitForResponse('**/api/me');
      await page.waitForResponse('**/api/me');
      await route.continue();
    });
    await page.goto(link);
    await page.getByText(/link has been used or has expired/).waitFor();
    await page.getByRole('link', { name: 'Continue as admin' }).click();
    await heading(page, 'Inbox');
  });

  it('takes a token after refusing a wrong one, and asks again after sign-out', async () => {
    const { url, token } = await (await installation()).serve();
    const { page, context } = await openPage(url);
    await page.goto('/');

    await enterToken(page, 'lw_wrong');
    await page.getByText(/token is not valid/).waitFor();
    await enterToken(page, token);
    await heading(page, 'Inbox');

    assert.equal(await page.evaluate('fetch("/api/session", { method: "DELETE" }).then(({ status }) => status)'), 200);
    await heading(page, 'Sign in');
    assert.deepEqual(await context.cookies(), []);
  });

  it('stays signed in to two servers on one host', async () => {
    const lw = await installation();
    const other = await lw.serve();
    const { page, context, url } = await signedIn(lw, { alsoReach: [other.url] });

    await page.goto(other.url);
    await enterToken(page, other.token);
    await heading(page, 'Inbox');

    await page.goto(url);
    await heading(page, 'Inbox');
    assert.equal((await context.cookies()).length, 2);
  });

  it("opens a notification's link from another site after sign-in, and at once the next time", async () => {
    const lw = await desk([call('pay', { memo: 'for the plumber' })], { tools: { pay: spyTool().tool } });
    const { url, token } = await lw.serve();
    const [approval] = await lw.parked(await lw.start());
    const link = `${url}/approvals/${approval.id}`;
    const mail = await neighbour('localhost', () => `<a href="${link}">Answer</a>`);
    const { page } = await openPage(url, { alsoReach: [mail] });

    for (const isSignedIn of [false, true]) {
      await page.goto(mail);
      await page.getByRole('link').click();
      if (!isSignedIn) await enterToken(page, token);
      await page.getByText('for the plumber').first().waitFor();
      assert.equal(page.url(), link);
    }
  });

  it('does nothing for a page on another port, though the browser sends it the cookie', async () => {
    const lw = await idleDesk();
    let form = '';
    const other = await neighbour('127.0.0.1', () => form);
    const { page, url } = await signedIn(lw, { alsoReach: [other] });
    const job = JSON.stringify({ agent: 'desk', prompt: 'From next door' });
    const start = `fetch('${url}/api/jobs', { method: 'POST', mode: 'no-cors', credentials: 'include', body: '${job}' })`;
    const started = async () => (await lw.db`select from longwatch.jobs where task_queue = ${lw.name}`).length;
    form = `<form method="post" action="${url}/api/session/links"><button>Go</button></form>`;

    await page.goto(other);
    await page.evaluate(`${start}.catch(() => {})`);
    const read = `fetch('${url}/api/me', { credentials: 'include' }).then(() => 'read', () => 'refused')`;
    assert.equal(await page.evaluate(read), 'refused');
    const [answer] = await Promise.all([page.waitForResponse(/links$/), page.getByRole('button').click()]);

    assert.match((await answer.request().allHeaders()).cookie, /longwatch_/);
    assert.deepEqual([answer.status(), (await answer.json()).error.code, await started()], [403, 'cross_origin', 0]);
    await page.goto(url);
    await page.evaluate(start);
    assert.equal(await started(), 1, 'the same request works from the console');
  });

  it('runs under a policy that stops markup, and the harness notices what goes wrong', async () => {
    const other = await neighbour('127.0.0.1', () => '');
    const { page, problems } = await signedIn(await installation());
    await heading(page, 'Inbox');

    await page.evaluate('setTimeout(() => (document.body.innerHTML = "<b>live</b>"))');
    await until(() => problems.length === 2);
    await page.evaluate('document.querySelector("main").append(document.createElement("button"))');
    await assert.rejects(assertAccessible(page), /button-name/);
    await assert.rejects(page.goto(other));

    const kinds = problems.splice(0).map((problem) => problem.split(' ', 2).join(' '));
    assert.deepEqual(kinds.toSorted(), ['page error:', 'policy violation:', 'request to']);
  });
});
