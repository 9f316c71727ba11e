import { fork } from 'node:child_process';
import { once } from 'node:events';
import postgres from 'postgres';
import { percentile, type Dev, type Servers } from '../stack.js';
import type { Order, Setup, Timing } from './contender.js';

const CONTENDERS = {
  Longwatch: ['longwatch.ts'],
  'Longwatch, 25 turns an activity': ['longwatch.ts', '25'],
  '@temporalio/ai-sdk': ['ai-sdk.ts'],
  LangGraph: ['langgraph.ts'],
  DBOS: ['dbos.ts'],
  'Two empty activities': ['floor.ts'],
};
export type Name = keyof typeof CONTENDERS;

const CROWD = { turns: 20, jobs: 50 };

export interface Race {
  /** How many times each contender runs a job of 20 turns, a job of 200, and 50 jobs at once. */
  rounds: { short: number; long: number; crowd: number };
  /** Where the contenders connect. */
  servers: Servers;
  hasWrites?: boolean;
}

/** Medians of ms a turn (`short`, `long`) and of turns a second (`crowd`), and the bytes that a long job leaves. */
export type Figures = Record<'short' | 'long' | 'crowd' | 'history' | 'stored', number>;

/** A process and a database of its own, on the servers that all share. */
async function enter(dev: Dev, { servers, hasWrites = false }: Race, name: Name, number: number) {
  const [file = '', ...args] = CONTENDERS[name];
  const database = `contender_${number}`;
  await dev.sql`create database ${dev.sql(database)}`;
  const databaseUrl = new URL(`/${database}`, servers.databaseUrl).href;
  const setup = JSON.stringify({
    servers: { databaseUrl, temporalAddress: servers.temporalAddress },
    hasWrites,
  } satisfies Setup);
  const child = fork(new URL(file, import.meta.url), [setup, ...args], { env: { PATH: process.env.PATH } });
  const died = new AbortController();
  child.once('exit', () => died.abort(new Error(`${name} has died`)));
  const reply = async () => (await once(child, 'message', { signal: died.signal }))[0] as Timing;
  await reply();
  const sql = postgres(new URL(`/${database}`, dev.databaseUrl).href, { max: 1 });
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
export async function runRace(dev: Dev, race: Race): Promise<Map<Name, Figures>> {
  const { rounds } = race;
  const field: Awaited<ReturnType<typeof enter>>[] = [];
  try {
    for (const name of Object.keys(CONTENDERS) as Name[]) field.push(await enter(dev, race, name, field.length));
    for (const { run } of field) await run({ turns: 20, jobs: 10 });
    for (let round = 0; round < rounds.short; round++)
      for (const { run, samples } of field) samples.short.push((await run({ turns: 20, jobs: 1 })).ms / 20);
    for (let round = 0; round < rounds.long; round++)
      for (const { run, bytes, samples } of field) {
        const before = await bytes();
        const { ms, workflowId } = await run({ turns: 200, jobs: 1 });
        samples.long.push(ms / 200);
        samples.stored += ((await bytes()) - before) / rounds.long;
        samples.history = workflowId ? await dev.historyBytes(workflowId) : 0;
      }
    for (let round = 0; round < rounds.crowd; round++)
      for (const { run, samples } of field)
        samples.crowd.push((CROWD.turns * CROWD.jobs * 1000) / (await run(CROWD)).ms);
  } finally {
    await Promise.all(field.map(({ leave }) => leave()));
  }

  const median = (samples: number[]) => percentile(samples, 0.5);
  return new Map(
    field.map(({ name, samples: { short, long, crowd, ...sizes } }) => [
      name,
      { short: median(short), long: median(long), crowd: median(crowd), ...sizes },
    ]),
  );
}
