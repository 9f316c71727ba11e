import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { pino } from 'pino';
import { findTemporalSettings } from '../../../client/kernel/base/servers.js';
import { startWorker } from '../../../index.js';
import { scriptedModel } from '../../../testing/index.js';
import { afterTest } from '../../support/cleanup.js';
import { call, desk, installation, spyTool, uniqueName } from '../../support/longwatch.js';
import { sharedServers } from '../../support/servers.js';
import { until } from '../../support/until.js';
import { API_KEY, gateway } from './gateway.js';
import { newNamespace, ownCertificates, serversAt } from '../../support/deployment.js';

describe('an outside Temporal (scripted model)', () => {
  const file = ownCertificates();

  async function hosted() {
    const namespace = await newNamespace();
    const proxy = await gateway((await sharedServers()).env.TEMPORAL_ADDRESS, namespace, file);
    const env = {
      TEMPORAL_ADDRESS: proxy.address,
      TEMPORAL_NAMESPACE: namespace,
      TEMPORAL_API_KEY: API_KEY,
      TEMPORAL_TLS_SERVER_NAME: 'localhost',
      TEMPORAL_TLS_SERVER_CA_CERT_PATH: file('ca.crt'),
      TEMPORAL_TLS_CLIENT_CERT_PATH: file('client.crt'),
      TEMPORAL_TLS_CLIENT_KEY_PATH: file('client.key'),
    };
    return { ...proxy, env };
  }

  it('runs jobs, schedules and sweeps with TLS, a certificate and a key, and warns once of search attributes', async () => {
    const { env, passed, refused } = await hosted();
    const lw = await installation(serversAt(env));
    const [pay, nightly, warnings] = [spyTool(), uniqueName('nightly'), []];
    const agents = {
      desk: { model: scriptedModel([call('pay'), 'Paid.']), instructions: 'Help.', tools: { pay: pay.tool } },
      [nightly]: {
        model: scriptedModel(['Swept.']),
        instructions: 'Help.',
        schedule: { cron: '0 0 29 2 *' },
        prompt: () => 'Go.',
      },
    };
    const logger = pino({ level: 'warn' }, { write: (line) => warnings.push(JSON.parse(line)) });
    const worker = await startWorker({ name: lw.name, agents }, { env: lw.env, logger });
    afterTest(() => worker.stop({ graceMs: 0 }));

    const id = await lw.start();
    await lw.answer((await lw.parked(id))[0], 'approve');
    assert.deepEqual([(await lw.ended(id)).output, pay.runs.length], ['Paid.', 1]);

    const schedule = lw.temporal.schedule.getHandle(`${lw.name}/${nightly}`);
    await schedule.trigger();
    const tick = await until(async () => (await schedule.describe()).info.recentActions[0]);
    await lw.temporal.workflow.getHandle(tick.action.workflow.workflowId).result();
    await lw.client.triggerAgent(nightly);
    await until(async () => (await lw.client.listJobs({ agent: nightly, status: 'completed' })).items[0]);

    assert.deepEqual(refused, ['AddSearchAttributes']);
    assert.ok(passed.has('PollWorkflowTaskQueue') && passed.has('StartWorkflowExecution'));
    assert.equal(warnings.length, 1);
    assert.match(warnings[0].msg, /without search attributes.*LongwatchAgent.*Keyword/);
    assert.match(warnings[0].reason, /not for tenants$/);
  });

  it('takes certificates as text, a key that ends in a newline, and "True"', async () => {
    const { env } = await hosted();
    for (const name of ['SERVER_CA_CERT', 'CLIENT_CERT', 'CLIENT_KEY'].map((part) => `TEMPORAL_TLS_${part}`)) {
      env[`${name}_DATA`] = readFileSync(env[`${name}_PATH`], 'utf8').replaceAll('\n', '\r\n');
      delete env[`${name}_PATH`];
    }
    const lw = await desk(
      ['Done.'],
      {},
      {},
      serversAt({ ...env, TEMPORAL_API_KEY: `${API_KEY}\n`, TEMPORAL_TLS: 'True' }),
    );

    assert.equal((await lw.ended(await lw.start())).output, 'Done.');
  });

  it('creates the search attributes in a namespace where it may', async () => {
    const lw = await desk(['Done.'], {}, {}, serversAt({ TEMPORAL_NAMESPACE: await newNamespace() }));

    await lw.ended(await lw.start());

    await until(async () => (await lw.temporal.workflow.count("LongwatchAgent = 'desk'")).count === 1);
  });

  it('says which setting to check, and never shows the key', async () => {
    const { env } = await hosted();
    const refused = (changes, code, message) =>
      assert.rejects(serversAt({ ...env, ...changes })(), (error) => {
        assert.match(`${error.code}: ${error.message}`, new RegExp(`^${code}: .*${message}.*$`));
        return !/the-key|stale-key/.test(error.message);
      });
    const noCertificate = { TEMPORAL_TLS_CLIENT_CERT_PATH: '', TEMPORAL_TLS_CLIENT_KEY_PATH: '' };
    await Promise.all([
      refused({ TEMPORAL_API_KEY: 'stale-key' }, 'temporal_unreachable', 'Check TEMPORAL_API_KEY'),
      refused({ TEMPORAL_NAMESPACE: 'default' }, 'temporal_unreachable', 'may use TEMPORAL_NAMESPACE'),
      refused({ TEMPORAL_TLS_SERVER_CA_CERT_PATH: file('stranger.crt') }, 'temporal_unreachable', 'TEMPORAL_TLS_'),
      refused(noCertificate, 'temporal_unreachable', 'TEMPORAL_'),
      refused({ TEMPORAL_TLS_CLIENT_KEY_PATH: '' }, 'config_invalid', 'needs both'),
      refused({ TEMPORAL_TLS_CLIENT_KEY_PATH: file('none.key') }, 'config_invalid', 'none.key'),
      refused({ TEMPORAL_TLS: 'yes' }, 'config_invalid', 'true or false'),
    ]);
  });

  it('turns TLS on for a key alone', () => {
    const env = { TEMPORAL_ADDRESS: 'temporal.invalid:7233', TEMPORAL_API_KEY: API_KEY };
    assert.equal(findTemporalSettings({ env }).connection.tls, true);
  });
});
