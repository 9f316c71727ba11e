import { report } from './report.js';
import { SETTINGS } from './settings.js';
import type { Dev } from './stack.js';

/** The mean milliseconds of a turn, in each hundred turns of one job. Model and tool take no time, so all of it is ours. */
async function timeLongJob({ client }: Dev, agent: string, turns: number): Promise<number[]> {
  const { id } = await client.startJob({ agent, prompt: String(turns + 1) });
  // Waiting on the job itself would read its row at every log entry, and slow what is being measured.
  while (!(await client.getJob(id)).endedAt) await new Promise((resolve) => setTimeout(resolve, 1000));
  const job = await client.getJob(id);
  if (job.status !== 'completed') throw new Error(`the job is ${job.status}: ${job.error?.message}`);

  const calledAt: number[] = [];
  for await (const entry of client.followLog(id)) if (entry.type === 'tool_call') calledAt.push(Date.parse(entry.at));
  const at = (turn: number) => calledAt[turn] ?? Number.NaN;
  return Array.from({ length: turns / 100 }, (_, n) => (at((n + 1) * 100) - at(n * 100)) / 100);
}

export async function benchLongJob(dev: Dev): Promise<void> {
  await dev.startWorker();
  for (const { words, suffix } of SETTINGS) {
    // Cold code would slow the long job's first hundred turns, and flatter the ratio.
    await timeLongJob(dev, `reader${suffix}`, 200);
    const hundreds = await timeLongJob(dev, `reader${suffix}`, 2000);
    const ratio = (hundreds.at(-1) ?? Number.NaN) / (hundreds[0] ?? Number.NaN);
    const detail = `ms a turn: ${hundreds.map((ms) => ms.toFixed(1)).join(' ')}`;
    report(`2,000 turns, last hundred over first, ${words}`, ratio, 1.25, detail);
  }
}
