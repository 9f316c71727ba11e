import { fork } from 'node:child_process';
import { once } from 'node:events';
import postgres from 'postgres';
import { report } from '../report.js';
import { percentile, type Dev } from '../stack.js';
import type { Order, Timing } from './contender.js';

const CONTENDERS = {
  Longwatch: ['longwatch.ts'],
  'Longwatch, local tool': ['longwatch.ts', 'local'],
  '@temporalio/ai-sdk': ['ai-sdk.ts'],
  LangGraph: ['langgraph.ts'],
  DBOS: ['dbos.ts'],
  'Two empty activities': ['floor.ts'],
};
type Name = keyof typeof CONTENDERS;

const CROWD = { turns: 20, jobs: 50 };

/** A process and a database of its own, on the servers that all share. */
async function enter(dev: Dev, name: Name, number: number) {
  const [file = '', ...args] = CONTENDERS[name];
  await dev.sql`create database ${dev.sql(`contender_${number}`)}`;
  const databaseUrl = new URL(`/contender_${number}`, dev.databaseUrl).href;
  const servers = JSON.stringify({ databaseUrl, temporalAddress: dev.temporalAddress });
  const child = fork(new URL(file, import.meta.url), [servers, ...args], { env: { PATH: process.env.PATH } });
  const died = new AbortController();
  child.once('exit', () => died.abort(new Error(`${name} has died`)));
  const reply = async () => (await once(child, 'message', { signal: died.signal }))[0] as Timing;
  await reply();
  const sql = postgres(databaseUrl, { max: 1 });
  return {
    name,
    samples: { short: [] as number[], long: [] as number[], crowd: [] as number[], history: 0, stored: 0 },
    run: (order: Order) => (child.send(order), reply()),
    bytes: async (): Promise<number> => {
      const [row] = await sql<{ bytes: number }[]>`
        select coalesce(sum(pg_total_relation_size(relid)), 0)::float8 as bytes from pg_stat_user_tables`;
      return row?.bytes ?? Number.NaN;
    },
    leave: () => (child.kill('SIGKILL'), sql.end()),
  };
}

/** Contenders take turns within each round, so that a slow minute of the machine falls on all of them. */
export async function benchPeers(dev: Dev): Promise<void> {
  const field: Awaited<ReturnType<typeof enter>>[] = [];
  try {
    for (const name of Object.keys(CONTENDERS) as Name[]) field.push(await enter(dev, name, field.length));
    for (const { run } of field) await run({ turns: 20, jobs: 10 });
    for (let round = 0; round < 9; round++)
      for (const { run, samples } of field) samples.short.push((await run({ turns: 20, jobs: 1 })).ms / 20);
    for (let round = 0; round < 3; round++)
      for (const { run, bytes, samples } of field) {
        const before = await bytes();
        const { ms, workflowId } = await run({ turns: 200, jobs: 1 });
        samples.long.push(ms / 200);
        samples.stored += ((await bytes()) - before) / 3;
        samples.history = workflowId ? await dev.historyBytes(workflowId) : 0;
      }
    for (const { run, samples } of field) samples.crowd.push((CROWD.turns * CROWD.jobs * 1000) / (await run(CROWD)).ms);
  } finally {
    await Promise.all(field.map(({ leave }) => leave()));
  }

  const median = (samples: number[]) => percentile(samples, 0.5);
  const figures = new Map(
    field.map(({ name, samples: { short, long, crowd, ...sizes } }) => [
      name,
      { short: median(short), long: median(long), crowd: median(crowd), ...sizes },
    ]),
  );
  const rows = [...figures].map(([name, { short, long, crowd, history, stored }]) => [
    name,
    {
      'ms a turn, of 20': Number(short.toFixed(1)),
      'ms a turn, of 200': Number(long.toFixed(1)),
      'turns a second, 50 jobs': Math.round(crowd),
      'history, KiB': Math.round(history / 1024),
      'Postgres, KiB': Math.round(stored / 1024),
    },
  ]);
  console.table(Object.fromEntries(rows));

  const WORDS = { short: 'time at 20 turns', long: 'time at 200 turns', history: 'history at 200 turns' };
  const compare = (ours: Name, what: keyof typeof WORDS, theirs: Name, target: number | null) =>
    report(
      `${ours} over ${theirs}, ${WORDS[what]}`,
      (figures.get(ours)?.[what] ?? Number.NaN) / (figures.get(theirs)?.[what] ?? Number.NaN),
      target,
    );
  for (const ours of ['Longwatch', 'Longwatch, local tool'] as const) {
    compare(ours, 'short', '@temporalio/ai-sdk', 0.7);
    compare(ours, 'long', '@temporalio/ai-sdk', 0.35);
    compare(ours, 'short', 'Two empty activities', 1.25);
    compare(ours, 'long', 'Two empty activities', 1.25);
    compare(ours, 'long', 'LangGraph', ours === 'Longwatch' ? null : 1);
    compare(ours, 'history', '@temporalio/ai-sdk', 0.01);
  }
}
