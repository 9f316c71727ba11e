import { report } from './report.js';
import { percentile, type Dev } from './stack.js';

/** The median time of "run now" over this many users, none of whom has work. Each is asked, and gets a new due time. */
async function timeIdleSweep({ client, sql }: Dev, users: number): Promise<number> {
  await sql`
      insert into longwatch.users (id, role, time_zone)
      select 'user' || n, 'member', (array['UTC', 'Europe/Paris', 'America/New_York', 'Asia/Tokyo'])[n % 4 + 1]
      from generate_series(2, ${users}::integer) n on conflict do nothing`;
  const samples: number[] = [];
  for (let round = 0; round < 5; round++) {
    await sql`update longwatch.pass_states set due_at = null where agent = 'sleeper'`;
    const began = performance.now();
    const { outcome, counts } = await client.triggerAgent('sleeper');
    samples.push(outcome === 'pending' ? Infinity : performance.now() - began);
    if (counts && counts.idle !== users) throw new Error(`not everyone was idle: ${JSON.stringify(counts)}`);
  }
  if ((await sql`select from longwatch.jobs where agent = 'sleeper'`).length > 0)
    throw new Error('an idle sweep made a job');
  return percentile(samples, 0.5);
}

export async function benchSweeps(dev: Dev): Promise<void> {
  await dev.startWorker();
  const [few, many] = [await timeIdleSweep(dev, 1000), await timeIdleSweep(dev, 10_000)];
  report('a sweep of 10,000 idle users, in s', many / 1000, 10, 'median of 5');
  report('that sweep over one of 1,000', many / few, 12, `${many.toFixed(0)} ms over ${few.toFixed(0)} ms`);
}
