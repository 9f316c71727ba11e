import postgres from 'postgres';
import type { Child } from '../child.js';
import { type Cluster, createCluster, DATABASE_USER, type PostgresKind, findCluster } from './cluster.js';
import type { StackContext } from '../context.js';
import { accepts, LOOPBACK } from '../ports.js';
import { chooseEngine } from './choose-engine.js';
import { startServer } from '../server.js';

export interface LocalPostgres {
  url: string;
  kind: PostgresKind | 'external';
  child?: Child;
}

export async function startPostgres(context: StackContext): Promise<LocalPostgres> {
  const existing = findCluster(context.dataDir);
  const engine = await chooseEngine(context, existing);
  const cluster = existing ?? (await createCluster(context.dataDir, engine.kind, engine.initialize));

  return startServer('Postgres', async () => {
    const port = await context.ports.choose('postgres');
    const url = databaseUrl(cluster, port);
    const isReady = async () => (await accepts(port)) && answers(url);
    return { url, port, kind: cluster.kind, child: engine.launch(cluster.folder, port), isReady };
  });
}

function databaseUrl({ password }: Cluster, port: number): string {
  // Without `sslmode`, a PGSSLMODE that the user set for some other server would apply to this one.
  return `postgres://${DATABASE_USER}:${encodeURIComponent(password)}@${LOOPBACK}:${port}/postgres?sslmode=disable`;
}

async function answers(url: string): Promise<boolean> {
  const sql = postgres(url, { max: 1, connect_timeout: 5, fetch_types: false });
  try {
    await sql`select 1`;
    return true;
  } finally {
    await sql.end({ timeout: 1 });
  }
}
