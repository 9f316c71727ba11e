import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { Client as OldClient } from '@modelcontextprotocol/sdk/client/index.js';
import { StreamableHTTPClientTransport as OldTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { issueToken } from '../../store/kernel/access/tokens.js';
import { afterTest } from '../support/cleanup.js';
import { installation, uniqueName } from '../support/longwatch.js';
import { until } from '../support/until.js';

const INFO = { name: 'test', version: '1' };

/** A client of the official SDK: version 2 speaking 2026-07-28, or version 1 speaking 2025-11-25. */
export async function connectClient(url: string, token: string, { sdk = 'v2', extensions = [] } = {}) {
  const options = { requestInit: { headers: { authorization: `Bearer ${token}` } } };
  const client =
    sdk === 'v1'
      ? new OldClient(INFO)
      : new Client(INFO, { versionNegotiation: { mode: { pin: '2026-07-28' } }, extensions });
  await client.connect(new (sdk === 'v1' ? OldTransport : StreamableHTTPClientTransport)(new URL(url), options));
  afterTest(() => client.close());
  const call = (name: string, args = {}, more = {}) =>
    sdk === 'v1'
      ? client.callTool({ name, arguments: args }, undefined, more)
      : client.callTool({ name, arguments: args }, more);
  return { client, call, names: async () => (await client.listTools()).tools.map(({ name }) => name) };
}

/** An installation with a worker and a server, whose agent has a gateway. Its user is new, so no earlier call counts. */
export async function gateway(agent = {}, config = {}, site = {}) {
  const lw = await installation();
  const id = uniqueName('desk');
  const worker = await lw.work({ ...config, agents: { [id]: { gateway: true, ...agent }, ...config.agents } });
  const { url: base } = await lw.serve(site);
  const url = `${base}/mcp/${id}`;

  async function addUser(role = 'member') {
    const user = uniqueName('u');
    await lw.client.createUser({ id: user, role });
    const { token } = await issueToken(lw.db, user);
    const api = lw.client.as(user);
    const approvals = async () => (await api.listApprovals({ status: 'pending' })).items;
    return {
      user,
      token,
      api,
      approvals,
      connect: (options = {}, to = url) => connectClient(to, token, options),
      jobs: async () => (await api.listJobs()).items,
      parked: () => until(async () => (await approvals())[0]),
      ended: (jobId: string) => api.waitForJob(jobId, { signal: AbortSignal.timeout(50_000) }),
      answer: ({ jobId, id: approvalId }, decision, more = {}) =>
        api.intervene(jobId, { kind: 'respond_to_approval', approvalId, decision, ...more }),
    };
  }
  return { lw, id, worker, base, url, addUser, ...(await addUser()) };
}

export const textOf = ({ content }) => content[0].text;
