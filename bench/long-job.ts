import type { Dev } from './stack.js';

/** The mean milliseconds of a turn, in each hundred turns of one job. Model and tool take no time, so all of it is ours. */
export async function timeLongJob({ client }: Dev, turns: number): Promise<{ id: string; hundreds: number[] }> {
  const { id } = await client.startJob({ agent: 'reader', prompt: String(turns + 1) });
  // Waiting on the job itself would read its row at every log entry, and slow what is being measured.
  while (!(await client.getJob(id)).endedAt) await new Promise((resolve) => setTimeout(resolve, 1000));
  const job = await client.getJob(id);
  if (job.status !== 'completed') throw new Error(`the job is ${job.status}: ${job.error?.message}`);

  const calledAt: number[] = [];
  for await (const entry of client.followLog(id)) if (entry.type === 'tool_call') calledAt.push(Date.parse(entry.at));
  const at = (turn: number) => calledAt[turn] ?? Number.NaN;
  return { id, hundreds: Array.from({ length: turns / 100 }, (_, n) => (at((n + 1) * 100) - at(n * 100)) / 100) };
}
