import { invalidRequest, LongwatchError } from '../../core/kernel/base/errors.js';
import type { Page } from '../../core/kernel/base/pages.js';
import { parseOrThrow } from '../../core/kernel/base/validation.js';
import { quotePath } from '../../core/kernel/base/paths.js';
import { asText, filePathSchema, fileQuerySchema, infoOf } from '../../core/workspace/tree.js';
import type { FileContent, FileInfo, FileQuery } from '../../core/workspace/tree.js';
import * as store from '../../store/workspace/files.js';
import type { Caller } from '../kernel/base/backend.js';
import { requireJob } from '../kernel/jobs/jobs.js';

export interface FileClient {
  /** The saved files, folders and links of a job's workspace, by path. They outlive the job. */
  listFiles(jobId: string, query?: FileQuery): Promise<Page<FileInfo>>;
  /** A saved file, as text if it is UTF-8 and else as base64. A link gives its target, and is not followed. */
  readFile(jobId: string, path: string): Promise<FileContent>;
}

export async function listFiles(caller: Caller, jobId: string, query: FileQuery = {}): Promise<Page<FileInfo>> {
  const job = await requireJob(caller, jobId);
  const { limit, cursor } = parseOrThrow(fileQuerySchema, query);
  const files = await store.listFiles(caller.backend.db, job.id, { after: cursor, limit: limit + 1 });
  const items = files.slice(0, limit).map(infoOf);
  return { items, next: files.length > limit ? (items.at(-1)?.path ?? null) : null };
}

export async function readFile(caller: Caller, jobId: string, given: string | undefined): Promise<FileContent> {
  const job = await requireJob(caller, jobId);
  const { path } = parseOrThrow(filePathSchema, { path: given });
  const file = await store.findFile(caller.backend.db, job.id, path);
  const remedy = `\`longwatch files ${job.id}\` lists its files.`;
  if (!file) throw new LongwatchError('not_found', `${job.id} has no file ${quotePath(path)}. ${remedy}`);
  if (file.kind === 'folder') throw invalidRequest(`${quotePath(path)} is a folder. ${remedy}`);
  const text = asText(file.content);
  return text === undefined
    ? { ...infoOf(file), encoding: 'base64', content: file.content.toString('base64') }
    : { ...infoOf(file), encoding: 'utf8', content: text };
}
