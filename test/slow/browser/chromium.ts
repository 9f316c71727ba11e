import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { chromium, type Browser } from 'playwright-core';
import { skipWithout } from '../../support/skip.js';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const MAC_APPS = ['Chromium', 'Google Chrome'].flatMap((name) =>
  ['/', homedir()].map((root) => join(root, 'Applications', `${name}.app`, 'Contents', 'MacOS', name)),
);

function findChromium() {
  const { CHROMIUM, PATH = '' } = process.env;
  const onPath = NAMES.flatMap((name) => PATH.split(delimiter).map((folder) => join(folder, name)));
  return (CHROMIUM ? [CHROMIUM] : [...onPath, ...MAC_APPS]).find((file) => existsSync(file));
}

/** Use it as `before(needsChromium)`. */
export function needsChromium(this: Mocha.Context) {
  if (!findChromium()) skipWithout(this, 'chromium');
}

let shared: Promise<Browser> | undefined;

/** One for the whole run. Playwright ends it as this process exits. */
export function sharedBrowser(): Promise<Browser> {
  return (shared ??= chromium.launch({
    executablePath: findChromium(),
    // It cannot start as root, or in most containers, and only the tests' own pages are opened.
    chromiumSandbox: false,
    args: [
      '--disable-background-networking',
      '--disable-component-update',
      '--no-proxy-server',
      '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost',
    ],
  }));
}
