import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { LongwatchError } from '../../../core/kernel/base/errors.js';
import { Child } from '../child.js';
import { readJson, readText, writeJson } from '../files.js';

export const DATABASE_USER = 'longwatch';

const DRAFT = 'postgres.draft-';

const Kind = z.enum(['installed', 'conda', 'pglite']);
export type PostgresKind = z.infer<typeof Kind>;

/** A folder that holds `origin.json`, `password` and Postgres's own `data`. */
export interface Cluster {
  folder: string;
  kind: PostgresKind;
  major: number;
  password: string;
}

/** One way to run Postgres on a cluster's folder: a native server, or PGlite. */
export interface Engine {
  kind: PostgresKind;
  initialize(this: void, draft: string): Promise<void>;
  launch(folder: string, port: number): Child;
}

export function clusterFolder(dataDir: string): string {
  return join(dataDir, 'postgres');
}

/** Undefined if this data folder has no database yet. */
export function findCluster(dataDir: string): Cluster | undefined {
  return existsSync(clusterFolder(dataDir)) ? readCluster(dataDir) : undefined;
}

function readCluster(dataDir: string): Cluster {
  const folder = clusterFolder(dataDir);
  const needed = <T>(file: string, read: (path: string) => T | undefined): T => {
    const path = join(folder, file);
    const value = read(path);
    if (value) return value;
    const message = `${path} is missing or damaged. Restore it, ${startOverAdvice(dataDir)}.`;
    throw new LongwatchError('data_dir_unusable', message);
  };
  return {
    folder,
    kind: needed('origin.json', (path) => readJson(path, z.object({ kind: Kind }))).kind,
    major: needed('data/PG_VERSION', (path) => Number(readText(path))),
    password: needed('password', (path) => readText(path)?.trim()),
  };
}

/** Builds the cluster in a draft folder and then renames it, so that a crash leaves no half-made cluster. */
export async function createCluster(
  dataDir: string,
  kind: PostgresKind,
  initialize: (draft: string) => Promise<void>,
): Promise<Cluster> {
  for (const name of readdirSync(dataDir).filter((entry) => entry.startsWith(DRAFT))) {
    rmSync(join(dataDir, name), { recursive: true, force: true, maxRetries: 5 });
  }
  const draft = mkdtempSync(join(dataDir, DRAFT));
  mkdirSync(join(draft, 'data'), { mode: 0o700 });
  writeFileSync(join(draft, 'password'), randomBytes(24).toString('hex'), { mode: 0o600, flush: true });
  writeJson(join(draft, 'origin.json'), { kind });
  await initialize(draft);
  renameSync(draft, clusterFolder(dataDir));
  return readCluster(dataDir);
}

export function startOverAdvice(dataDir: string): string {
  return `or delete ${dataDir} to start again without its data`;
}
