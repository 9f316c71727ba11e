import assert from 'node:assert/strict';
import { createHmac } from 'node:crypto';
import { summaryOf } from '../../../core/events/summary.js';
import { excerptOf } from '../../../core/kernel/base/excerpts.js';
import { caller } from '../../kernel/http/helpers.js';
import { emptyDatabase } from '../../passes/helpers.js';
import { afterTest } from '../../support/cleanup.js';
import { installation } from '../../support/longwatch.js';
import { spawnCli } from '../../support/processes.js';
import { until } from '../../support/until.js';
import { readLines, needsCorpus } from './corpus.js';

describe("GitHub's webhooks (scripted model)", () => {
  before(needsCorpus);

  it('come signed and twice, and get one decision each though the worker is killed in a pass', async () => {
    const webhooks = readLines('github-webhooks/events.jsonl');
    const lw = await installation();
    await emptyDatabase(lw.db);
    const { url } = await lw.serve();
    const { path, secret } = await lw.client.createWebhook({ kind: 'github' });
    const post = ({ event, payload }, n) => {
      const body = JSON.stringify(payload);
      const signature = `sha256=${createHmac('sha256', secret).update(body).digest('hex')}`;
      const headers = {
        'x-github-event': event,
        'x-github-delivery': `delivery-${n}`,
        'x-hub-signature-256': signature,
      };
      return caller({ url }).send('POST', path, { body, headers });
    };
    const postAll = async () =>
      (await Promise.all(webhooks.map(post))).reduce((sum, { body }) => sum + body.accepted, 0);
    const spawnWorker = (more = {}) =>
      spawnCli(['worker', '--config', 'test/fixtures/triage.config.ts'], {
        env: { ...lw.env, INSTALLATION: lw.name, ...more },
      });
    afterTest(() => lw.temporal.schedule.getHandle(`${lw.name}/triage`).delete());

    assert.deepEqual([webhooks.length, await postAll()], [137, 137]);
    const doomed = spawnWorker({ HANG_AT: '2' });
    await until(() => doomed.output.stderr.includes('hanging'));
    const inbox = async (query = {}) => (await lw.client.listEvents({ limit: 200, ...query })).items;
    assert.deepEqual([(await inbox({ status: 'done' })).length, (await inbox({ status: 'claimed' })).length], [50, 50]);
    await doomed.kill('SIGKILL');
    assert.equal(await postAll(), 0);
    spawnWorker();
    await until(async () => (await inbox({ status: 'done' })).length === 137);

    const events = await inbox();
    assert.deepEqual(
      events.map(({ agents }) => agents.map(({ reason }) => reason)),
      events.map(({ type }) => [type]),
    );
    const passes = (await lw.client.listJobs()).items;
    assert.deepEqual(
      passes.flatMap(({ error }) => error?.code ?? []),
      [],
    );
    const progress = (await Promise.all(passes.map(({ id }) => lw.log(id, 'progress')))).flat();
    assert.deepEqual(
      progress.map(({ code }) => code),
      ['worker_lost'],
    );
    assert.equal(
      passes.reduce((sum, { counters }) => sum + (counters?.decided ?? 0), 0),
      137,
    );
    const notified = (await lw.client.listNotifications({ limit: 200 })).items.map(({ title }) => title);
    const urgent = events.filter(({ type }) => type.startsWith('issues.')).map(({ id }) => id);
    assert.ok(urgent.length > 0);
    assert.deepEqual(notified.toSorted(), urgent.toSorted());
  });

  it('each have a summary that says who did what, and not what the repository is', () => {
    const byMachines = /^(check_|workflow_|status|page_build|deployment_status|ping|security_advisory)/;
    const wrong = readLines('github-webhooks/events.jsonl').flatMap(({ event, payload }) => {
      const line = summaryOf({ type: [event, payload.action].filter(Boolean).join('.'), payload });
      const { sender, repository, issue, pull_request: pull } = payload;
      const isRight =
        (byMachines.test(event) ? /^(The|GitHub) /.test(line) : line.startsWith(`${sender.login} `)) &&
        [(issue ?? pull)?.title, repository?.full_name].every((text) => !text || line.includes(text)) &&
        !(repository?.description && line.includes(repository.description)) &&
        !/undefined|caused an event| $/.test(line);
      return isRight ? [] : [`${event}: ${line}`];
    });

    assert.deepEqual(wrong, []);
  });

  it('keep their action, title and repository in an excerpt', () => {
    const lost = readLines('github-webhooks/events.jsonl').flatMap(({ event, payload }) => {
      const excerpt = excerptOf(payload);
      const wanted = [payload.action, (payload.issue ?? payload.pull_request)?.title, payload.repository?.name];
      return wanted
        .filter((text) => text && !excerpt.includes(JSON.stringify(text.slice(0, 20)).slice(1, -1)))
        .map((text) => `${event}: ${text}`);
    });

    assert.deepEqual(lost, []);
  });
});
