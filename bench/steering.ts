import { EventEmitter, once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Intervention } from '../dist/index.js';
import { reportLatency } from './report.js';
import { SETTINGS } from './settings.js';
import type { Dev } from './stack.js';

const READS_BEFORE_TALKING = 2;

const chunk = (choice: object) => `data: ${JSON.stringify({ choices: [choice] })}\n\n`;

function readCall(page: number): string {
  const call = { index: 0, id: `call_${page}`, function: { name: 'read', arguments: JSON.stringify({ page, of: 0 }) } };
  return `${chunk({ delta: { tool_calls: [call] }, finish_reason: 'tool_calls' })}data: [DONE]\n\n`;
}

/**
 * A scripted chat-completions server. It calls a read in two replies, and streams the third until its client hangs up.
 * So with 25 turns an activity, an interrupt meets an activity that has committed turns already.
 */
async function endlessProvider() {
  const events = new EventEmitter();
  let requests = 0;
  const server = createServer((request, response) => {
    request.resume();
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    if (++requests % (READS_BEFORE_TALKING + 1) !== 0) return void response.end(readCall(requests));
    const talking = setInterval(() => response.write(chunk({ delta: { content: 'word ' } })), 20);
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
async function timeInterrupts(dev: Dev, agent: string, provider: EventEmitter, count: number): Promise<number[]> {
  let opened = once(provider, 'opened');
  const { id } = await dev.client.startJob({ agent, prompt: 'Go.' });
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
  await opened;
  await dev.intervene(id, { kind: 'cancel' });
  return samples;
}

/** Milliseconds from sending an intervention until its outcome comes back, by kind. */
type Samples = Map<string, number[]>;

async function timeOutcome(dev: Dev, id: string, intervention: Intervention, samples: Samples): Promise<void> {
  const sentAt = performance.now();
  await dev.intervene(id, intervention);
  samples.set(intervention.kind, [...(samples.get(intervention.kind) ?? []), performance.now() - sentAt]);
}

async function timeOutcomesWhileParked(dev: Dev, jobs: number): Promise<Samples> {
  const samples: Samples = new Map();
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
    for (const intervention of interventions) await timeOutcome(dev, id, intervention, samples);
  }
  return samples;
}

async function waitForMoreTurns({ client }: Dev, id: string): Promise<void> {
  const turns = async () => {
    const { status, usage } = await client.getJob(id);
    if (status !== 'running') throw new Error(`${id} is ${status}`);
    return usage.turns;
  };
  for (const before = await turns(); (await turns()) < before + 2;) await sleep(10);
}

/** Each intervention meets a job that is taking one turn of reads after another, as fast as it can. */
async function timeOutcomesWhileReading(dev: Dev, agent: string, jobs: number): Promise<Samples> {
  const samples: Samples = new Map();
  const interventions: Intervention[] = [
    { kind: 'inject_message', text: 'Hello.' },
    { kind: 'update_budget', maxTurns: 9000 },
    { kind: 'pause_resume', paused: true },
    { kind: 'cancel' },
  ];
  for (let n = 0; n < jobs; n++) {
    const { id } = await dev.client.startJob({ agent, prompt: '5000' });
    for (const intervention of interventions) {
      await waitForMoreTurns(dev, id);
      await timeOutcome(dev, id, intervention, samples);
      if (intervention.kind === 'pause_resume') await dev.intervene(id, { kind: 'pause_resume', paused: false });
    }
  }
  return samples;
}

function reportOutcomes(when: string, samples: Samples): void {
  for (const [kind, times] of samples) reportLatency(`${kind} to outcome, ${when}`, times, 150);
}

export async function benchSteering(dev: Dev): Promise<void> {
  const provider = await endlessProvider();
  try {
    await dev.startWorker({ OPENAI_COMPATIBLE_BASE_URL: provider.url });
    for (const { words, suffix } of SETTINGS) {
      const interrupts = await timeInterrupts(dev, `talker${suffix}`, provider.events, 100);
      reportLatency(`interrupt to closed connection, ${words}`, interrupts, 250);
      reportOutcomes(`while reading, ${words}`, await timeOutcomesWhileReading(dev, `reader${suffix}`, 40));
    }
    reportOutcomes('while parked', await timeOutcomesWhileParked(dev, 100));
  } finally {
    provider.close();
  }
}
