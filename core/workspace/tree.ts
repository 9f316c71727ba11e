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

/** The content as text. Undefined unless it is UTF-8 without NUL. */
export function asText(content: Buffer): string | undefined {
  const text = content.toString();
  return !content.includes(0) && Buffer.from(text).equals(content) ? text : undefined;
}

export function isSame(one: FileInfo | undefined, other: FileInfo | undefined): boolean {
  return one?.kind === other?.kind && one?.hash === other?.hash && one?.executable === other?.executable;
}

/** The paths at which two trees differ, with each folder before its contents. */
export function differences(one: Tree, other: Tree): string[] {
  return [...new Set([...one.keys(), ...other.keys()])]
    .filter((path) => !isSame(one.get(path), other.get(path)))
    .sort();
}

/**
 * A three-way merge that applies the changes on a disk, from `base` to `found`, to `saved`. In a conflict `saved` wins,
 * because a file tool has already told the model that its version was written.
 */
export function merge(saved: Tree, base: Tree, found: Tree): { merged: Tree; conflicts: string[] } {
  const changed = differences(base, found).filter((path) => !isSame(saved.get(path), found.get(path)));
  const conflicts = new Set(changed.filter((path) => !isSame(saved.get(path), base.get(path))));
  const written = differences(base, saved).filter((path) => saved.has(path));
  const inUse = new Set(written.flatMap(ancestorsOf));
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

/** The most that a workspace may contain. If a deploy lowered a limit below its current size, it may keep that size. */
export function allowedUsage(now: Usage, limits: WorkspaceLimits): Usage {
  return { files: Math.max(now.files, limits.maxFiles), bytes: Math.max(now.bytes, limits.maxTotalBytes) };
}

export function findExceededLimit(usage: Usage, allowed: Usage): string | undefined {
  if (usage.files > allowed.files)
    return `the workspace would hold more than its limit of ${allowed.files} files and folders`;
  if (usage.bytes > allowed.bytes) return `the workspace would hold more than its limit of ${allowed.bytes} bytes`;
  return undefined;
}
