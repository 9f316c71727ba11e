import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type AddressInfo } from 'node:net';
import { Duplex } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { agent, ndJsonStream, RequestError } from '@agentclientprotocol/sdk/unstable';
import { acp, type AcpOptions } from '../../../harnesses/index.js';
import type { Agent, Config } from '../../../index.js';
import { afterTest } from '../../support/cleanup.js';
import { harnessDesk } from '../support.js';

export const OPTIONS = [
  { optionId: 'always', kind: 'allow_always', name: 'Always' },
  { optionId: 'once', kind: 'allow_once', name: 'Once' },
  { optionId: 'never', kind: 'reject_always', name: 'Never' },
  { optionId: 'no', kind: 'reject_once', name: 'No' },
];

interface Setup extends Partial<AcpOptions> {
  capabilities?: object;
  agent?: Partial<Agent>;
  config?: Partial<Config>;
}

/** What a test's agent can do with one prompt. */
function actionsOf(client, sessionId: string, ran: string[]) {
  const update = (fields: object) => client.notify('session/update', { sessionId, update: fields });
  const report = (toolCallId: string, fields: object) =>
    update({ sessionUpdate: 'tool_call_update', toolCallId, ...fields });
  const announce = (toolCallId: string, fields: object) =>
    update({ sessionUpdate: 'tool_call', toolCallId, title: 'bash', status: 'pending', ...fields });
  async function ask(toolCall: object, options = OPTIONS) {
    const { outcome } = await client.request('session/request_permission', { sessionId, toolCall, options });
    return outcome.optionId ?? outcome.outcome;
  }
  return {
    update,
    report,
    announce,
    ask,
    say: (text: string) => update({ sessionUpdate: 'agent_message_chunk', content: { type: 'text', text } }),
    /** Asks to run a command. If it may, it adds the command to `ran`, and calls `meanwhile` before it reports the end. */
    async shell(command: string, meanwhile?: (id: string) => unknown) {
      const id = randomUUID();
      await announce(id, { kind: 'execute' });
      const answer = await ask({ toolCallId: id, kind: 'execute', rawInput: { command } });
      if (answer === 'once') {
        ran.push(command);
        await meanwhile?.(id);
      }
      const content = [{ type: 'content', content: { type: 'text', text: `output of ${command}` } }];
      await report(id, { status: answer === 'once' ? 'completed' : 'failed', content });
      return answer;
    },
  };
}

/**
 * An installation whose agent `desk` is an ACP agent on the official SDK, which calls `onPrompt` for each prompt.
 * That may return the prompt's response. The agent's sessions outlast its processes.
 */
export async function acpDesk(onPrompt: (turn) => unknown, setup: Setup = {}) {
  const { capabilities = { loadSession: true }, agent: definition, config, ...options } = setup;
  const seen = { prompts: [], opened: [], ran: [], cancels: 0, processes: 0, sessions: new Set<string>() };

  const server = createServer({ noDelay: true }, (socket) => {
    seen.processes++;
    socket.on('error', () => {}).on('close', () => seen.processes--);
    afterTest(() => socket.destroy());
    let cancel = () => {};
    const restore = async ({ params, client, method }) => {
      if (!seen.sessions.has(params.sessionId)) throw RequestError.resourceNotFound(params.sessionId);
      seen.opened.push({ method, ...params });
      await actionsOf(client, params.sessionId, []).say('Replayed history.');
      return {};
    };
    const { readable, writable } = Duplex.toWeb(socket);
    agent()
      .onRequest('initialize', () => ({ protocolVersion: 1, agentCapabilities: capabilities }))
      .onRequest('session/new', ({ params, method }) => {
        const sessionId = randomUUID();
        seen.sessions.add(sessionId);
        seen.opened.push({ method, sessionId, ...params });
        return { sessionId };
      })
      .onRequest('session/load', restore)
      .onRequest('session/resume', restore)
      .onNotification('session/cancel', () => (seen.cancels++, cancel()))
      .onRequest('session/prompt', async ({ params, client }) => {
        const prompt = params.prompt.map(({ text }) => text).join('');
        const response = await onPrompt({
          ...actionsOf(client, params.sessionId, seen.ran),
          prompt,
          number: seen.prompts.push(prompt),
          mcpServer: seen.opened.at(-1).mcpServers[0],
          cancelled: new Promise((resolve) => (cancel = () => resolve({ stopReason: 'cancelled' }))),
          crash: () => (socket.end(), new Promise(() => {})),
        });
        return { stopReason: 'end_turn', ...(typeof response === 'object' && response) };
      })
      .connect(ndJsonStream(writable, readable));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => void server.close());

  const args = [fileURLToPath(new URL('relay.js', import.meta.url)), String((server.address() as AddressInfo).port)];
  const lw = await harnessDesk(acp({ command: process.execPath, args, ...options }), definition, config);
  const texts = async (job: string, type: string) =>
    (await lw.log(job, type)).filter(({ role }) => role !== 'user').map(({ text, message }) => text ?? message);
  return { ...lw, seen, texts };
}

export function allowing(...tools: string[]): Partial<Config> {
  return { groups: { default: tools.map((tool) => ({ tool, action: 'allow' })) } };
}
