import { setTimeout as sleep } from 'node:timers/promises';
import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { z } from 'zod';
import type { Api } from './api.js';
import type { Ledger } from './ledger.js';
import { GATEWAY_AGENT, type PlannedGatewayCall } from './plan.js';

const answerSchema = z.object({ status: z.string(), callId: z.string() });
type Answer = z.infer<typeof answerSchema>;

const TOLD: Record<string, 'done' | 'not_run' | 'unknown'> = { ok: 'done', denied: 'not_run', unknown: 'unknown' };

/** MCP clients that do the worst that a reasonable one would: whenever they lack a result, they make the same call again. */
export class GatewayClients {
  readonly #api: Api;
  readonly #ledger: Ledger;
  readonly #stop: AbortSignal;

  constructor(api: Api, ledger: Ledger, stop: AbortSignal) {
    this.#api = api;
    this.#ledger = ledger;
    this.#stop = stop;
  }

  async call(user: string, planned: PlannedGatewayCall): Promise<void> {
    const { op } = planned.args;
    this.#ledger.write({ type: 'gateway_call', op });
    const senders = Array.from({ length: planned.senders }, () => this.#sendUntilAnswered(user, planned));
    for (const { status } of await Promise.all(senders)) {
      const result = TOLD[status];
      if (!result) throw new Error(`${op} was answered with ${status}`);
      this.#ledger.write({ type: 'told', op, result });
    }
  }

  async #sendUntilAnswered(user: string, planned: PlannedGatewayCall): Promise<Answer> {
    const { tool, args, usesWait } = planned;
    const call = { name: tool, arguments: { ...args, config: 1 } };
    let toLose = planned.lostResponses;
    let pendingId: string | undefined;
    for (let tries = 0; ; tries++) {
      const request = pendingId ? { name: 'longwatch_wait', arguments: { callId: pendingId } } : call;
      const answer = await this.#send(user, planned, request, planned.timeoutMs + 500 * tries);
      const isLost = answer !== undefined && answer.status !== 'pending' && toLose-- > 0;
      const { status = 'no answer', callId } = answer ?? {};
      this.#ledger.write({ type: 'gateway_answer', op: args.op, status, callId, isLost });
      // A call is skipped if its job ends first, as it does on a worker of the last release.
      if (answer && !isLost && status !== 'pending' && status !== 'skipped') return answer;
      pendingId = usesWait && status === 'pending' ? callId : undefined;
      // It waits longer each time, so that calls which a fault holds up add little load.
      await sleep(Math.min(5000, 300 * (tries + 1)) + Math.random() * 600, undefined, { signal: this.#stop });
    }
  }

  /** Each request has a new client. Undefined after a timeout, a broken connection or an error. */
  async #send(
    user: string,
    { isModern }: PlannedGatewayCall,
    request: { name: string; arguments: Record<string, unknown> },
    timeout: number,
  ): Promise<Answer | undefined> {
    const { url, headers } = this.#api.addressOf(user, `/mcp/${GATEWAY_AGENT}`);
    const mode = isModern ? { pin: '2026-07-28' } : 'legacy';
    const client = new Client({ name: 'chaos', version: '1' }, { versionNegotiation: { mode } });
    const result = await client
      .connect(new StreamableHTTPClientTransport(url, { requestInit: { headers } }), { timeout: 20_000 })
      .then(() => client.callTool(request, { timeout }))
      .catch(() => undefined);
    await client.close();
    return result && answerSchema.parse(result.structuredContent);
  }
}
