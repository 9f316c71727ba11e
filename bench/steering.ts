import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Intervention } from '../dist/index.js';
import { reportLatency } from './report.js';
import type { Dev } from './stack.js';

/** A scripted chat-completions server that streams until its client hangs up. */
async function endlessProvider() {
  const events = new EventEmitter();
  const server = createServer((request, response) => {
    request.resume();
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const talking = setInterval(() => response.write('data: {"choices":[{"delta":{"content":"word "}}]}\n\n'), 20);
    response.on('close', () => {
      clearInterval(talking);
      events.emit('closed', performance.now());
    });
    events.emit('opened');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`, events, close: () => server.close() };
}

/** Milliseconds from sending an interrupt until the provider sees its connection close. */
async function timeInterrupts(dev: Dev, provider: EventEmitter, count: number): Promise<number[]> {
  let opened = once(provider, 'opened');
  const { id } = await dev.client.startJob({ agent: 'talker', prompt: 'Go.' });
  const samples = [];
  for (let n = 0; n < count; n++) {
    await opened;
    await sleep(100);
    opened = once(provider, 'opened');
    const closed = once(provider, 'closed') as Promise<[number]>;
    const sentAt = performance.now();
    await dev.intervene(id, { kind: 'inject_message', text: 'Start over.', priority: 'interrupt' });
    samples.push((await closed)[0] - sentAt);
  }
  await dev.intervene(id, { kind: 'cancel' });
  return samples;
}

/** Milliseconds from sending an intervention until its outcome comes back, by kind, each on a new parked job. */
async function timeOutcomes(dev: Dev, jobs: number): Promise<Map<string, number[]>> {
  const samples = new Map<string, number[]>();
  for (let n = 0; n < jobs; n++) {
    const { id } = await dev.client.startJob({ agent: 'payer', prompt: 'Go.' });
    await dev.client.waitForJob(id, { orParked: true });
    const approvalId = (await dev.client.listApprovals({ job: id })).items[0]?.id ?? '';
    const interventions: Intervention[] = [
      { kind: 'inject_message', text: 'Hello.' },
      { kind: 'pause_resume', paused: true },
      { kind: 'update_budget', maxTurns: 9 },
      { kind: 'respond_to_approval', approvalId, decision: 'approve' },
      { kind: 'cancel' },
    ];
    for (const intervention of interventions) {
      const sentAt = performance.now();
      await dev.intervene(id, intervention);
      samples.set(intervention.kind, [...(samples.get(intervention.kind) ?? []), performance.now() - sentAt]);
    }
  }
  return samples;
}

export async function benchSteering(dev: Dev): Promise<void> {
  const provider = await endlessProvider();
  try {
    await dev.startWorker({ OPENAI_COMPATIBLE_BASE_URL: provider.url });
    reportLatency('interrupt to closed connection', await timeInterrupts(dev, provider.events, 100), 250);
    for (const [kind, samples] of await timeOutcomes(dev, 100)) reportLatency(`${kind} to outcome`, samples, 150);
  } finally {
    provider.close();
  }
}
