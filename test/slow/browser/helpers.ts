import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import type { AxeResults } from 'axe-core';
import type { Page } from 'playwright-core';
import { issueToken } from '../../../store/kernel/access/tokens.js';
import { afterTest, checkAfterTest } from '../../support/cleanup.js';
import type { installation } from '../../support/longwatch.js';
import { sharedBrowser } from './chromium.js';

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 390, height: 844 };

const AXE = readFileSync(createRequire(import.meta.url).resolve('axe-core/axe.min.js'), 'utf8');

type Installation = Pick<Awaited<ReturnType<typeof installation>>, 'serve' | 'db'>;

interface Visit {
  viewport?: { width: number; height: number };
  dark?: boolean;
  /** The device's time zone. */
  timezoneId?: string;
  /** Origins of other servers that the test itself runs. */
  alsoReach?: string[];
}

/** A browser that knows nobody. The test fails on a page error, a breach of the policy or a request to anywhere else. */
export async function openPage(
  url: string,
  { viewport = DESKTOP, dark = false, timezoneId = 'UTC', alsoReach = [] }: Visit = {},
) {
  const browser = await sharedBrowser();
  const context = await browser.newContext({
    baseURL: url,
    viewport,
    colorScheme: dark ? 'dark' : 'light',
    reducedMotion: 'reduce',
    locale: 'en-US',
    timezoneId,
  });
  context.setDefaultTimeout(20_000);
  const problems: string[] = [];
  checkAfterTest(() => assert.deepEqual(problems, [], `the browser reported:\n${problems.join('\n')}`));
  afterTest(() => context.close());

  context.on('weberror', (failure) => problems.push(`page error: ${failure.error().stack}`));
  await context.route(
    ({ origin }) => ![url, ...alsoReach].includes(origin),
    (route) => {
      problems.push(`request to ${route.request().url()}`);
      return route.abort();
    },
  );
  await context.exposeFunction('reportViolation', (what: string) => void problems.push(`policy violation: ${what}`));
  await context.addInitScript(`addEventListener('securitypolicyviolation', (event) =>
    reportViolation([event.violatedDirective, event.blockedURI, event.sourceFile, event.sample].join(' ')))`);
  return { page: await context.newPage(), context, problems };
}

/** Serves the installation, and opens `path` of its console as `user`. `page.goto` takes paths. */
export async function signedIn(
  lw: Installation,
  { user = 'admin', path = '/', ...visit }: Visit & { user?: string; path?: string } = {},
) {
  const { url } = await lw.serve();
  const { token } = await issueToken(lw.db, user);
  const opened = await openPage(url, visit);
  const answer = await opened.context.request.post('/api/session', { data: { token }, headers: { origin: url } });
  assert.equal(answer.status(), 200, await answer.text());
  await opened.page.goto(path);
  return { ...opened, url, token };
}

/** Waits for fonts, for layout, and for transitions to end. */
async function settle(page: Page) {
  await page.evaluate(`(async () => {
    await document.fonts.ready;
    await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
    const ending = document.getAnimations().filter((each) => each.effect.getComputedTiming().endTime < Infinity);
    await Promise.allSettled(ending.map((each) => each.finished));
  })()`);
}

/** What axe finds in the current theme, and any sideways scroll. */
export async function findViolations(page: Page) {
  // What the debugger evaluates is exempt from the page's policy, as a script tag would not be.
  if (!(await page.evaluate('"axe" in window'))) await page.evaluate(`${AXE}; undefined`);
  await settle(page);
  const { violations } = await page.evaluate<AxeResults>('axe.run({ resultTypes: ["violations"], preload: false })');
  const found = violations.flatMap(({ id, nodes }) =>
    nodes.map((node) => `${id} at ${node.target.join(' ')}: ${node.failureSummary}`),
  );
  const excess = await page.evaluate<number>(
    'document.documentElement.scrollWidth - document.documentElement.clientWidth',
  );
  return excess > 0 ? [...found, `the page scrolls sideways by ${excess}px`] : found;
}

/** No axe violation, in light and in dark, and no sideways scroll. */
export async function assertAccessible(page: Page) {
  const wasDark = await page.evaluate('matchMedia("(prefers-color-scheme: dark)").matches');
  const found: string[] = [];
  for (const colorScheme of wasDark ? (['light', 'dark'] as const) : (['dark', 'light'] as const)) {
    await page.emulateMedia({ colorScheme });
    found.push(...(await findViolations(page)).map((violation) => `${colorScheme}: ${violation}`));
  }
  assert.deepEqual(found, []);
}

/** Saves `<name>-desktop.png` and `<name>-phone.png` in the folder that `SCREENSHOTS` names, if it names one. */
export async function shoot(page: Page, name: string, { fullPage = true } = {}) {
  const folder = process.env.SCREENSHOTS;
  if (!folder) return;
  const before = page.viewportSize();
  for (const [size, viewport] of Object.entries({ desktop: DESKTOP, phone: PHONE })) {
    await page.setViewportSize(viewport);
    await settle(page);
    // Hiding the caret would take an inline style, which the policy forbids.
    await page.screenshot({ path: join(folder, `${name}-${size}.png`), fullPage, caret: 'initial' });
  }
  await page.setViewportSize(before);
  await settle(page);
}
