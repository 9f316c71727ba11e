import assert from 'node:assert/strict';
import { Hono } from 'hono';
import { serveConsole } from '../../client/kernel/http/console.js';
import { VERSION } from '../../client/kernel/base/package.js';
import { tempFolder } from '../support/cleanup.js';
import { installation } from '../support/longwatch.js';
import { caller, idleDesk, refusal } from '../kernel/http/helpers.js';

describe('serving the console', () => {
  it('gives anyone the same page at every address of the console, under a strict policy', async () => {
    const nobody = caller({ url: (await (await installation()).serve()).url });
    const page = await (await nobody.raw('GET', '/')).text();
    assert.match(page, /<div id="root">/);

    const sections = [
      '/jobs',
      '/jobs/job_1/a%0A%2Fb',
      '/agents/',
      '/maintenance',
      '/notes/a.md',
      '/events',
      '/settings',
    ];
    for (const path of ['/signin', '/approvals/%3Cb%3E', ...sections]) {
      const response = await nobody.raw('GET', path);
      assert.deepEqual([await response.text(), response.headers.get('cache-control')], [page, 'no-store'], path);
      assert.match(response.headers.get('content-security-policy'), /^default-src 'none'; script-src 'self'; /);
      assert.equal(response.headers.get('referrer-policy'), 'no-referrer');
    }
    for (const path of [
      '/jobsx',
      '/index.html',
      '/assets/',
      '/assets/gone.js',
      '/assets/..%2Findex.html',
      '/assets/a%00',
    ])
      assert.deepEqual(refusal(await nobody.get(path)), [404, 'not_found'], path);
  });

  it('has its files cached for good, and compressed for those who take that', async () => {
    const nobody = caller({ url: (await (await installation()).serve()).url });
    const [script] = /\/assets\/[^"]+\.js/.exec(await (await nobody.raw('GET', '/')).text());
    const get = (encoding: string) => nobody.raw('GET', script, { headers: { 'accept-encoding': encoding } });

    const [small, whole] = [await get('br, gzip;q=0.5'), await get('gzip;q=0')];

    assert.deepEqual([small.headers.get('content-encoding'), whole.headers.get('content-encoding')], ['gzip', null]);
    assert.equal(await small.text(), await whole.text());
    assert.equal(small.headers.get('cache-control'), 'public, max-age=31536000, immutable');
    assert.match(small.headers.get('content-type'), /^text\/javascript/);
  });

  it('lets no answer of the API be cached or sniffed, be it an error or a live log', async () => {
    const lw = await idleDesk();
    const admin = caller(await lw.serve());
    const log = `/api/jobs/${await lw.start()}/log`;

    for (const path of ['/api/me', '/api/jobs/none', '/api/none', log]) {
      const { headers, body } = await admin.raw('GET', path, { headers: { accept: 'text/event-stream' } });
      assert.deepEqual(
        [headers.get('cache-control'), headers.get('x-content-type-options')],
        ['no-store', 'nosniff'],
        path,
      );
      await body.cancel();
    }
  });

  it('says how to build a console that is missing', async () => {
    const app = new Hono().use(serveConsole(tempFolder())).onError((error) => Promise.reject(error));

    await assert.rejects(async () => app.request('/'), { code: 'console_not_built', message: /npm run build/ });
  });

  it('tells its version and its Temporal UI, if it knows of one', async () => {
    const lw = await installation();

    for (const uiUrl of [undefined, 'https://temporal.example.test'])
      assert.deepEqual((await caller(await lw.serve({ temporalUiUrl: uiUrl })).get('/api/server')).body, {
        version: VERSION,
        temporal: { uiUrl: uiUrl ?? null, namespace: 'default' },
      });
  });
});
