import { createHash } from 'node:crypto';
import { z } from 'zod';
import { LIMITS } from '../kernel/base/limits.js';
import { ancestorsOf, parentOf, pathSchema, ROOT } from './paths.js';
import type { WorkspaceLimits } from './config.js';

export const fileInfoSchema = z.object({
  path: z.string(),
  kind: z.enum(['file', 'folder', 'link']),
  executable: z.boolean(),
  size: z.int().describe('In bytes'),
  hash: z.string().describe('The SHA-256 of the content, in hex'),
});
export type FileInfo = z.infer<typeof fileInfoSchema>;

export const fileContentSchema = fileInfoSchema.extend({
  encoding: z.enum(['utf8', 'base64']),
  content: z.string().describe('For a link, its target'),
});
export type FileContent = z.infer<typeof fileContentSchema>;

export const fileQuerySchema = z.object({
  limit: z.coerce.number<number>().int().min(1).max(LIMITS.pageSize).default(LIMITS.pageSize),
  cursor: pathSchema.optional(),
});
export type FileQuery = z.input<typeof fileQuerySchema>;

export const filePathSchema = z.object({ path: pathSchema });

export interface SavedFile extends FileInfo {
  content: Buffer;
}

/** A workspace's entries by path. */
export type Tree = Map<string, FileInfo>;

export function fileOf(path: string, kind: FileInfo['kind'], content: Buffer, executable = false): SavedFile {
  const hash = createHash('sha256').update(content).digest('hex');
  return { path, kind, executable, size: content.length, hash, content };
}

export function folderAt(path: string): SavedFile {
  return fileOf(path, 'folder', Buffer.alloc(0));
}

export function infoOf({ path, kind, executable, size, hash }: FileInfo): FileInfo {
  return { path, kind, executable, size, hash };
}

/** Undefined unless it is UTF-8 without NUL. */
export function asText(content: Buffer): string | undefined {
  const text = content.toString();
  return !content.includes(0) && Buffer.from(text).equals(content) ? text : undefined;
}

export function isSame(one: FileInfo | undefined, other: FileInfo | undefined): boolean {
  return one?.kind === other?.kind && one?.hash === other?.hash && one?.executable === other?.executable;
}

/** The paths at which two trees differ, each folder before what it holds. */
export function differences(one: Tree, other: Tree): string[] {
  return [...new Set([...one.keys(), ...other.keys()])]
    .filter((path) => !isSame(one.get(path), other.get(path)))
    .sort();
}

/**
 * Carries what changed on a disk, from `base` to `found`, over to `saved`. Where that has changed too it wins, since the
 * model was told that it was written.
 */
export function merge(saved: Tree, base: Tree, found: Tree): { merged: Tree; conflicts: string[] } {
  const changed = differences(base, found).filter((path) => !isSame(saved.get(path), found.get(path)));
  const conflicts = new Set(changed.filter((path) => !isSame(saved.get(path), base.get(path))));
  const inUse = new Set(
    differences(base, saved)
      .filter((path) => saved.has(path))
      .flatMap(ancestorsOf),
  );
  const merged = new Map(saved);
  for (const path of changed) {
    const [entry, parent] = [found.get(path), parentOf(path)];
    const isOrphan = entry && parent !== ROOT && merged.get(parent)?.kind !== 'folder';
    if (conflicts.has(path) || inUse.has(path) || isOrphan) conflicts.add(path);
    else if (entry) merged.set(path, entry);
    else merged.delete(path);
  }
  return { merged, conflicts: [...conflicts] };
}

export interface Usage {
  files: number;
  bytes: number;
}

export function usageOf(tree: Tree): Usage {
  return { files: tree.size, bytes: [...tree.values()].reduce((sum, { size }) => sum + size, 0) };
}

/** What a workspace may hold. One that is over a limit already, as after a deploy that lowered it, may stay so. */
export function roomFor(now: Usage, limits: WorkspaceLimits): Usage {
  return { files: Math.max(now.files, limits.maxFiles), bytes: Math.max(now.bytes, limits.maxTotalBytes) };
}

export function findExcess(usage: Usage, room: Usage): string | undefined {
  if (usage.files > room.files)
    return `the workspace would hold more than its limit of ${room.files} files and folders`;
  if (usage.bytes > room.bytes) return `the workspace would hold more than its limit of ${room.bytes} bytes`;
  return undefined;
}
