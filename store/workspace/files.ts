import { ROOT } from '../../core/workspace/paths.js';
import type { FileInfo, SavedFile, Tree, Usage } from '../../core/workspace/tree.js';
import { onlyRow, type Sql } from '../kernel/base/database.js';

const BATCH = { files: 500, bytes: 4 * 1024 * 1024 };

const info = (sql: Sql) => sql`path, kind, executable, size, hash`;

/** Everything below a folder. `0` is the character after `/`. */
const below = (sql: Sql, folder: string) =>
  folder === ROOT ? sql`true` : sql`(path > ${`${folder}/`} and path < ${`${folder}0`})`;

type Range = { folder?: string; after?: string; limit?: number };

/** Sorted by path, in byte order. */
export async function listFiles(sql: Sql, jobId: string, range: Range = {}): Promise<FileInfo[]> {
  const { folder = ROOT, after = '', limit } = range;
  return sql<FileInfo[]>`
    select ${info(sql)} from longwatch.workspace_files
    where job_id = ${jobId} and ${below(sql, folder)} and path > ${after} order by path limit ${limit ?? null}`;
}

export async function readTree(sql: Sql, jobId: string): Promise<Tree> {
  return new Map((await listFiles(sql, jobId)).map((file) => [file.path, file]));
}

export async function findInfos(sql: Sql, jobId: string, paths: string[]): Promise<Tree> {
  const files = await sql<FileInfo[]>`
    select ${info(sql)} from longwatch.workspace_files where job_id = ${jobId} and path = any(${paths}::text[])`;
  return new Map(files.map((file) => [file.path, file]));
}

export async function readFiles(sql: Sql, jobId: string, paths: string[]): Promise<SavedFile[]> {
  return sql<SavedFile[]>`
    select ${info(sql)}, content from longwatch.workspace_files
    where job_id = ${jobId} and path = any(${paths}::text[]) order by path`;
}

export async function findFile(sql: Sql, jobId: string, path: string): Promise<SavedFile | undefined> {
  return (await readFiles(sql, jobId, [path]))[0];
}

export async function measureFiles(sql: Sql, jobId: string): Promise<Usage> {
  return onlyRow(sql<Usage[]>`
    select count(*)::integer as files, coalesce(sum(size), 0)::double precision as bytes
    from longwatch.workspace_files where job_id = ${jobId}`);
}

/** Splits files into batches that are small enough for one query each. */
export function inBatches<File extends FileInfo>(files: File[]): File[][] {
  const batches: File[][] = [];
  let bytes = 0;
  for (const file of files) {
    const last = batches.at(-1);
    bytes += file.size;
    if (last && last.length < BATCH.files && bytes <= BATCH.bytes) last.push(file);
    else {
      batches.push([file]);
      bytes = file.size;
    }
  }
  return batches;
}

export async function putFiles(sql: Sql, jobId: string, files: SavedFile[]): Promise<void> {
  for (const batch of inBatches(files)) {
    await sql`
      insert into longwatch.workspace_files ${sql(batch.map((file) => ({ job_id: jobId, ...file })))}
      on conflict (job_id, path) do update set kind = excluded.kind, executable = excluded.executable,
        size = excluded.size, hash = excluded.hash, content = excluded.content`;
  }
}

export async function deleteFiles(sql: Sql, jobId: string, paths: string[]): Promise<void> {
  await sql`delete from longwatch.workspace_files where job_id = ${jobId} and path = any(${paths}::text[])`;
}
