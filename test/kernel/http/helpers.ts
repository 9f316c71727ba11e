import assert from 'node:assert/strict';
import { EventSourceParserStream } from 'eventsource-parser/stream';
import { ROUTES } from '../../../client/routes.js';
import { prepareConfig } from '../../../core/features.js';
import { scriptedModel } from '../../../testing/index.js';
import { publishAgents } from '../../support/publish.js';
import { installation, uniqueName } from '../../support/longwatch.js';

/** Someone with a token. Every successful answer that they get is checked against its route's contract. */
export function caller({ url, token, always }: { url: string; token?: string; always?: object }) {
  const raw = (method: string, path: string, init: RequestInit = {}) =>
    fetch(url + path, {
      method: method.toUpperCase(),
      duplex: 'half',
      ...init,
      headers: { ...always, ...(token && { authorization: `Bearer ${token}` }), ...(init.headers as object) },
    });

  async function send(method: string, path: string, init?: RequestInit) {
    const response = await raw(method, path, init);
    const body = await response.json();
    const route = ROUTES.find(
      (known) =>
        known.method === method.toLowerCase() &&
        new RegExp(`^${known.path.replace(/:\w+/g, '[^/]+')}$`).test(path.split('?')[0]),
    );
    // Parsing drops fields that the contract lacks, so this also finds any that leak.
    if (response.ok && route) assert.deepEqual(route.response.parse(body), body);
    return { status: response.status, body, headers: response.headers };
  }

  return {
    url,
    token,
    raw,
    send,
    get: (path: string) => send('GET', path),
    post: (path: string, body?: unknown) => send('POST', path, { body: JSON.stringify(body) }),
    patch: (path: string, body?: unknown) => send('PATCH', path, { body: JSON.stringify(body) }),
    delete: (path: string) => send('DELETE', path),
    /** Opens a job's live log. Nothing is read until the result is iterated. Deltas go into `deltas`. */
    async follow(jobId: string, query = '', headers = {}, deltas = []) {
      const response = await raw('GET', `/api/jobs/${jobId}/log${query}`, {
        headers: { accept: 'text/event-stream', ...headers },
      });
      assert.deepEqual([response.status, response.headers.get('content-type')], [200, 'text/event-stream']);
      return (async function* () {
        const events = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
        for await (const { id, event, data } of events) {
          if (event === 'delta') deltas.push(JSON.parse(data));
          else yield { id, entry: JSON.parse(data) };
        }
      })();
    },
  };
}

export function signIn(url: string, proof: unknown) {
  return caller({ url, always: { origin: url } }).post('/api/session', proof);
}

/** Someone with a session's cookie, who asks as the console does. */
export async function session(url: string, proof: object) {
  const { status, headers } = await signIn(url, proof);
  assert.equal(status, 200);
  return caller({ url, always: { origin: url, cookie: headers.get('set-cookie').split(';')[0] } });
}

/** Serves an installation's API to the admin, and to a new member who has no jobs. */
export async function served(lw) {
  // Roles are checked against the published configs, and those of other tests may have no `member`.
  if ((await lw.db`select from longwatch.policies where task_queue = ${lw.name}`).length === 0) await publishDesk(lw);
  const admin = caller(await lw.serve());
  async function addMember(role = 'member') {
    const { body } = await admin.post('/api/users', { id: uniqueName('u'), role });
    return { id: body.id, ...caller({ url: admin.url, token: body.token }) };
  }
  return { admin, member: await addMember(), addMember };
}

/** An installation whose agent `desk` takes jobs and never runs them, which saves starting a worker. */
export async function idleDesk() {
  const lw = await installation();
  await publishDesk(lw);
  return lw;
}

async function publishDesk(lw) {
  const agents = { desk: { model: scriptedModel([]), instructions: 'Help.' } };
  const config = prepareConfig({ name: lw.name, agents }, {});
  await publishAgents(lw.backend, config, [config.agents.get('desk').info]);
}

export function refusal({ status, body }) {
  return [status, body.error?.code];
}

export async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}
