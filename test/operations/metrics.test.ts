import assert from 'node:assert/strict';
import { createApp } from '../../client/app.js';
import { listen } from '../../client/kernel/http/server.js';
import { assertFails, shell } from '../cli/helpers.js';
import { afterTest } from '../support/cleanup.js';
import { call, desk, installation, spyTool, uniqueName } from '../support/longwatch.js';
import { tcpProxy } from '../support/proxy.js';
import { logger } from '../support/servers.js';
import { until } from '../support/until.js';
import { CONFIG, get, operatorOf, runWorker, scrape } from './helpers.js';
import { connect } from '../../client/index.js';

const metricsToken = 'for-the-scraper-only';

describe('metrics and readiness (scripted model)', () => {
  it("the API's are for an admin or the metrics token, which opens nothing else", async () => {
    const lw = await installation();
    const { url, token } = await lw.serve({ metricsToken });
    const member = await lw.client.createUser({ id: uniqueName('u') });

    const answers = await Promise.all(
      [undefined, 'wrong', member.token, token, metricsToken].map((each) => get(`${url}/metrics`, each)),
    );

    assert.deepEqual(
      answers.map(({ status }) => status),
      [401, 401, 403, 200, 200],
    );
    assert.match(answers[4].headers.get('content-type'), /^text\/plain; version=0\.0\.4/);
    assert.equal((await get(`${url}/api/jobs`, metricsToken)).status, 401);
  });

  it('the API counts requests by route and what waits, and names no user, job or made-up path', async () => {
    const lw = await desk([call('pay'), 'Done.'], { tools: { pay: spyTool().tool } });
    const earlier = await lw.serve();
    const before = await scrape(earlier.url, earlier.token);
    const job = await lw.start();
    await lw.parked(job);
    const { url, token } = await lw.serve();
    for (const path of [`/api/jobs/${job}`, '/api/jobs/nothing', '/invented', '/api/invented'])
      await get(url + path, token);
    await get(`${url}/api/jobs/${job}`);

    const after = await scrape(url, token);

    const risen = (series: string) => after[series] - before[series];
    assert.deepEqual(['longwatch_jobs{status="waiting"}', 'longwatch_approvals_pending'].map(risen), [1, 1]);
    assert.ok(after.longwatch_approval_oldest_age_seconds > 0);
    assert.deepEqual(['longwatch_events_waiting', 'longwatch_notifications_undelivered'].map(risen), [0, 0]);
    const requests = (route, status) =>
      after[`longwatch_http_requests_total{method="GET",route="${route}",status="${status}"}`];
    assert.deepEqual(
      [...[200, 404, 401].map((status) => requests('/api/jobs/:id', status)), requests('other', 404)],
      [1, 1, 1, 2],
    );
    assert.doesNotMatch(Object.keys(after).join(), /admin|job_|invented/);
  });

  it("a worker's port counts calls, tokens and cost", async () => {
    const lw = await installation();
    const operator = operatorOf(lw, { LONGWATCH_METRICS_TOKEN: metricsToken });
    const { url } = await runWorker(operator, '--port', '0');
    await lw.ended(await lw.start('broken'));

    const ended = 'longwatch_jobs_ended_total{agent="desk",status="completed"}';
    await until(async () => (await scrape(url, metricsToken))[ended] === 1);
    const figures = await scrape(url, metricsToken);

    const by = 'agent="desk",model="scripted/script"';
    const wanted = {
      [`longwatch_model_calls_total{${by},outcome="ok"}`]: 2,
      [`longwatch_model_tokens_total{${by},type="input"}`]: 200,
      [`longwatch_model_tokens_total{${by},type="output"}`]: 20,
      [`longwatch_model_cost_usd_total{${by}}`]: 2,
      'longwatch_model_call_duration_seconds_count{model="scripted/script"}': 2,
      'longwatch_tool_calls_total{tool="broken",outcome="tool_error"}': 1,
      'longwatch_tool_call_duration_seconds_count{tool="broken"}': 1,
    };
    for (const [series, value] of Object.entries(wanted)) assert.equal(figures[series], value, series);
    const paths = ['/healthz', '/readyz', '/metrics', '/api/jobs'];
    assert.deepEqual(
      await Promise.all(paths.map(async (path) => (await get(url + path)).status)),
      [200, 200, 401, 404],
    );
    await assertFails(operator.run('worker', '--config', CONFIG, '--host', '127.0.0.1'), 'invalid_request', /--port/);
  });

  it("dev serves the API's and the worker's together", async () => {
    const here = shell();
    const dev = here.spawn('dev', '--config', CONFIG, '--port', '0', '--json');
    afterTest(() => dev.kill('SIGTERM'));
    const { url, token } = await dev.ready();
    await here.json('run', 'desk', 'broken');

    const figures = await scrape(url, token);

    assert.equal(figures['longwatch_tool_calls_total{tool="broken",outcome="tool_error"}'], 1);
    assert.equal(figures['longwatch_http_requests_total{method="POST",route="/api/jobs",status="201"}'], 1);
    assert.equal((await here.json('doctor', '--config', CONFIG)).ok, true);
  }).timeout(120_000);

  for (const [variable, code] of [
    ['DATABASE_URL', 'database_unreachable'],
    ['TEMPORAL_ADDRESS', 'temporal_unreachable'],
  ]) {
    it(`readiness says ${code} when that server hangs`, async () => {
      const lw = await installation();
      const [address] = /127\.0\.0\.1:\d+/.exec(lw.env[variable]);
      const proxy = await tcpProxy(address);
      const backend = await connect({
        env: { ...lw.env, [variable]: lw.env[variable].replace(address, proxy.address) },
      });
      const http = await listen('127.0.0.1', 0);
      afterTest(() => (proxy.cut(), Promise.all([http.close(), backend.close()])));
      http.serve(createApp(backend, logger, { metricsToken }));
      assert.equal((await get(`${http.url}/readyz`)).status, 200);

      proxy.stall();
      const stalling = setInterval(proxy.stall, 0);
      afterTest(() => clearInterval(stalling));
      const [ready, figures] = await Promise.all([get(`${http.url}/readyz`), scrape(http.url, metricsToken)]);

      assert.deepEqual([ready.status, ready.code], [503, code]);
      assert.equal((await get(`${http.url}/healthz`)).status, 200);
      const isUp = variable !== 'DATABASE_URL';
      assert.deepEqual([figures.longwatch_database_up, 'longwatch_approvals_pending' in figures], [Number(isUp), isUp]);
    });
  }
});
