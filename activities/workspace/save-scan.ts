import { quotePath } from '../../core/kernel/base/paths.js';
import { differences, findExceededLimit, merge, allowedUsage, usageOf, type Tree } from '../../core/workspace/tree.js';
import type { WorkspaceLimits } from '../../core/workspace/config.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { deleteFiles, putFiles, readTree } from '../../store/workspace/files.js';
import type { WorkspaceRow } from '../../store/workspace/workspaces.js';
import type { Scan } from './working-copy.js';
import { addNote } from './locking.js';

const LISTED = 10;

export interface Saved {
  /** The tree in Postgres after this save. */
  tree: Tree;
  /** False if the changes were over a limit. Then none is saved, because saving half of a move could lose a file. */
  isAccepted: boolean;
  /** A message that says which changes were not saved. */
  unsaved: string | undefined;
}

/** Saves only what commands changed since `base`. It is idempotent. */
export async function saveScan(
  sql: Sql,
  workspace: WorkspaceRow,
  { base, scan, limits }: { base: Tree; scan: Scan; limits: WorkspaceLimits },
): Promise<Saved> {
  const { jobId } = workspace;
  const saved = await readTree(sql, jobId);
  const { merged, conflicts } = merge(saved, base, scan.found);
  const excess = scan.excess ?? findExceededLimit(usageOf(merged), allowedUsage(usageOf(saved), limits));
  if (excess) {
    const unsaved = `No change since the last save was saved, because ${excess}. The files saved before are intact.`;
    return { tree: saved, isAccepted: false, unsaved };
  }

  const paths = differences(saved, merged);
  const [removed, written] = [paths.filter((path) => !merged.has(path)), paths.filter((path) => merged.has(path))];
  if (removed.length > 0) await deleteFiles(sql, jobId, removed);
  const files = written.flatMap((path) => scan.changed.get(path) ?? []);
  await putFiles(sql, jobId, files);
  if (conflicts.length > 0) {
    const message = `A file tool and a background process both changed ${listFirst(conflicts.map(quotePath))}. The file tool's version was kept.`;
    await addNote(sql, workspace, 'workspace_conflict', message);
  }
  const unsaved =
    scan.skipped.length > 0 ? `Not saved: ${listFirst(scan.skipped)}. Any earlier version is kept.` : undefined;
  return { tree: merged, isAccepted: true, unsaved };
}

export function listFirst(items: string[]): string {
  return items.slice(0, LISTED).join(', ') + (items.length > LISTED ? ` and ${items.length - LISTED} more` : '');
}
