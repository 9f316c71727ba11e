// What an admin stores with an earlier build, feature by feature, and how they go on using it with today's.
import assert from 'node:assert/strict';
import { Webhook } from 'standardwebhooks';
import { receiver } from '../../notifications/receivers.js';
import { until } from '../../support/until.js';
import type { api, project } from './project.js';

type Api = ReturnType<typeof api>;

/** Stores something through the earlier build. */
type Feature = (
  old: Api,
  folder: ReturnType<typeof project>,
) => Promise<{
  /** Routes that must answer after the upgrade as they did before it. */
  paths: string[];
  use(today: Api): Promise<void>;
}>;

const notes: Feature = async (old) => {
  const path = 'plan.md';
  for (const text of ['# Plan\r\nPay Zoë.\n', '# Plan\nPay Zoë twice.\n'])
    await old.send('PUT', '/notes/content', { path, text });
  await old.send('PUT', '/notes/content', { path: 'team/rules.md', text: 'No refunds on Fridays.', scope: 'shared' });
  return {
    paths: ['/notes', '/notes?scope=shared', `/notes/content?path=${path}`, `/notes/history?path=${path}`],
    async use(today) {
      const find = async (query: string) => (await today.get(`/notes/search?query=${query}`)).items.map((n) => n.path);
      assert.deepEqual([await find('zoe'), await find('fridays')], [[path], ['team/rules.md']]);
      await assert.rejects(today.send('PUT', '/notes/content', { path, text: '', expectedVersion: 1 }), /conflict/);
      await today.post('/notes/restore', { path, version: 1, expectedVersion: 2 });
      const { text, version } = await today.get(`/notes/content?path=${path}`);
      assert.deepEqual({ text, version }, { text: '# Plan\nPay Zoë.\n', version: 3 });
    },
  };
};

const eventsAndWebhooks: Feature = async (old) => {
  const { path, secret } = await old.post('/webhooks', { kind: 'standard', source: 'shop' });
  const deliver = async ({ url }: Api, id: string) => {
    const [now, body] = [new Date(), JSON.stringify({ type: 'order.placed', order: `${id} of Zoë` })];
    const headers = {
      'webhook-id': id,
      'webhook-timestamp': String(Math.floor(now.getTime() / 1000)),
      'webhook-signature': new Webhook(secret).sign(id, now, body),
    };
    const { accepted, duplicates } = await (await fetch(url + path, { method: 'POST', headers, body })).json();
    return { accepted, duplicates };
  };
  assert.deepEqual(await deliver(old, 'first'), { accepted: 1, duplicates: 0 });
  return {
    paths: ['/webhooks', '/events'],
    async use(today) {
      assert.deepEqual(await deliver(today, 'first'), { accepted: 0, duplicates: 1 });
      assert.deepEqual(await deliver(today, 'second'), { accepted: 1, duplicates: 0 });
      await today.post('/agents/reader/trigger', {});
      const pass = await until(async () => (await today.get('/jobs?agent=reader')).items[0]);
      assert.match((await today.ended(pass.id)).output, /first of Zoë[^]*second of Zoë/);
      assert.equal((await today.get('/events?status=done')).items.length, 2);
    },
  };
};

const releases: Feature = async (old) => {
  const job = await old.start('writer');
  const approval = await old.parked(job);
  const [first] = (await old.get('/agents/writer/releases')).items;
  return {
    // The payer's text is the same in both deploys, so it must get no new release.
    paths: ['/agents/payer/releases/active', '/agents/payer/activations', `/jobs/${job}`],
    async use(today) {
      const instructionsOf = async (id: string) => {
        await today.approve(await today.parked(id));
        return (await today.ended(id)).output;
      };
      assert.equal((await today.parked(job)).id, approval.id);
      assert.match(await instructionsOf(job), /for the old build/);
      assert.match(await instructionsOf(await today.start('writer')), /for the new build/);

      const { diff, from } = await today.get('/agents/writer/releases/active/diff');
      assert.equal(from, first.id);
      assert.match(diff, /^-Written for the old build[^]*^\+Written for the new build/m);
      await today.post('/agents/writer/rollback', { epoch: first.epoch + 1 });
      assert.match(await instructionsOf(await today.start('writer')), /for the old build/);
    },
  };
};

const investigations: Feature = async (old, folder) => {
  const id = await old.start('disk', 'web-1');
  const approval = await old.parked(id);
  assert.equal(approval.tool, 'rotate');
  return {
    paths: [`/jobs/${id}`, `/jobs/${id}/log`, `/approvals/${approval.id}`],
    async use(today) {
      await today.approve(approval);
      assert.equal((await today.ended(id)).status, 'completed');
      assert.equal(folder.read('rotations.txt'), 'new web-1\n');
      // It remembers what it saw before the upgrade, and looks again only to verify the remedy.
      const log = (await today.get(`/jobs/${id}/log`)).items;
      const calls = log.filter(({ type }) => type === 'tool_call').map(({ tool }) => tool);
      assert.deepEqual(calls, ['usage', 'rotate', 'usage']);
    },
  };
};

const standingRules: Feature = async (old) => {
  const first = await old.start('mailer', 'mail');
  await old.approve(await old.parked(first), { always: true });
  await old.ended(first);
  return {
    paths: ['/rules'],
    async use(today) {
      assert.equal((await today.ended(await today.start('mailer', 'mail'))).output, 'mailed');
    },
  };
};

const changedTools: Feature = async (old) => {
  const { id, jobId } = await old.parked(await old.start('mailer', 'fax'));
  return {
    paths: [],
    async use(today) {
      assert.match((await today.ended(jobId)).output, /^Not run: the tool fax was changed/);
      const { status, note } = await today.get(`/approvals/${id}`);
      assert.equal(status, 'cancelled');
      assert.match(note, /the tool fax was changed/);
    },
  };
};

const channels: Feature = async (old) => {
  const endpoint = await receiver(() => 503);
  const { id, secret } = await old.post('/channels', { type: 'webhook', url: endpoint.url, kinds: ['approval'] });
  const waiting = await old.parked(await old.start('writer'));
  await until(async () => (await old.get('/channels')).items[0].failures > 0);
  const refused = endpoint.requests[0].headers['webhook-id'];
  return {
    // The channel's counters move with each try.
    paths: [],
    async use(today) {
      const taken = [];
      endpoint.answer = ({ raw, headers }) => (taken.push(new Webhook(secret).verify(raw, headers)), 200);
      // A test goes ahead of the back-off, and its success ends it.
      await today.post(`/channels/${id}/test`, {});
      const later = await today.parked(await today.start('writer'));
      const messageOf = (approval) => until(() => taken.find(({ data }) => data.approvalId === approval.id));
      assert.equal((await messageOf(waiting)).data.id, refused);
      assert.equal((await messageOf(later)).type, 'notification.approval');
    },
  };
};

export const FEATURES = { notes, eventsAndWebhooks, releases, investigations, standingRules, changedTools, channels };
