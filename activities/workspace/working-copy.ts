import type { Stats } from 'node:fs';
import { chmod, lstat, mkdir, readdir, readlink } from 'node:fs/promises';
import { codeOf } from '../../core/kernel/base/errors.js';
import { childOf, MAX_PATH_BYTES, parentOf, pathSchema, ROOT } from '../../core/workspace/paths.js';
import { quotePath } from '../../core/kernel/base/paths.js';
import { asText, differences, fileOf, findExceededLimit, folderAt, infoOf, isSame } from '../../core/workspace/tree.js';
import { allowedUsage, usageOf, type SavedFile, type Tree, type Usage } from '../../core/workspace/tree.js';
import type { WorkspaceLimits } from '../../core/workspace/config.js';
import { inBatches } from '../../store/workspace/files.js';
import { createOnDisk, inFolder, readFromDisk, reasonOf, removeFromDisk } from './disk.js';

/** A file that changed this recently may change again with the same timestamps, so its hash is not cached. */
const SETTLED_MS = 2000;

export interface Scan {
  /** The entries on the disk. An entry that cannot be saved is replaced by its earlier version. */
  found: Tree;
  /** The entries that differ from the working copy's `base`, with their content. */
  changed: Map<string, SavedFile>;
  /** Each entry that cannot be saved, and why. */
  skipped: string[];
  /** The limit at which the scan stopped. Such a scan must not be saved. */
  excess?: string;
}

interface Walk extends Scan {
  usage: Usage;
  allowed: Usage;
}

/** A copy on local disk of the workspace's files in Postgres. */
export class WorkingCopy {
  /** The disk's entries at the last save or load. Any difference from this was made by commands. */
  base: Tree = new Map();
  readonly #stamps = new Map<string, string>();

  constructor(
    readonly root: string,
    private readonly limits: WorkspaceLimits,
  ) {}

  async scan(): Promise<Scan> {
    const allowed = allowedUsage(usageOf(this.base), this.limits);
    const walk: Walk = { found: new Map(), changed: new Map(), skipped: [], usage: { files: 0, bytes: 0 }, allowed };
    // A command may have removed the folder's permissions or, if unconfined, the folder itself.
    await chmod(this.root, 0o700).catch(() => mkdir(this.root));
    await this.#scanFolder(walk, this.root, ROOT);
    return walk;
  }

  /** Updates the disk to match `tree`, writing only what differs from `base`. Returns the entries that failed. */
  async load(tree: Tree, read: (paths: string[]) => Promise<SavedFile[]>): Promise<string[]> {
    const failures: string[] = [];
    const fail = (path: string) => (error: unknown) => failures.push(`${quotePath(path)} (${reasonOf(error)})`);
    const paths = differences(this.base, tree);
    for (const old of paths.toReversed().flatMap((path) => this.base.get(path) ?? []))
      await removeFromDisk(this.root, old).then(() => this.base.delete(old.path), fail(old.path));

    for (const batch of inBatches(paths.flatMap((path) => tree.get(path) ?? []))) {
      for (const file of await read(batch.map(({ path }) => path))) {
        // On a case-insensitive disk, `A/` may have failed because `a/` exists. Its files must not land in `a/`.
        const parent = parentOf(file.path);
        if (parent !== ROOT && this.base.get(parent)?.kind !== 'folder') continue;
        await createOnDisk(this.root, file).then(() => this.base.set(file.path, infoOf(file)), fail(file.path));
      }
    }
    return failures;
  }

  #scanFolder(walk: Walk, at: string, folder: string): Promise<void> {
    return inFolder(at, async (pinned) => {
      for (const bytes of await readdir(pinned, { encoding: 'buffer' })) {
        const name = asText(bytes);
        const path = childOf(folder, name ?? bytes.toString());
        walk.usage.files++;
        if (isFull(walk)) return;
        if (name === undefined) walk.skipped.push(`${quotePath(path)} (its name is not UTF-8)`);
        else await this.#scanEntry(walk, `${pinned}/${name}`, path).catch((error) => this.#skip(walk, path, error));
      }
    });
  }

  async #scanEntry(walk: Walk, at: string, path: string): Promise<void> {
    if (!pathSchema.safeParse(path).success) throw new Error(`its path is too long, past ${MAX_PATH_BYTES} bytes`);
    const stats = await lstat(at);
    if (stats.isDirectory()) {
      this.#add(walk, folderAt(path));
      return this.#scanFolder(walk, at, path);
    }
    if (!stats.isFile() && !stats.isSymbolicLink()) throw new Error('it is not a file, a folder or a link');
    const old = this.base.get(path);
    const maxBytes = Math.max(this.limits.maxFileBytes, old?.size ?? 0);
    if (stats.size > maxBytes) throw new Error(`it has ${stats.size} bytes, and the limit is ${maxBytes}`);
    walk.usage.bytes += stats.size;
    if (isFull(walk)) return;
    if (old && this.#stamps.get(path) === stampOf(stats, old.hash)) return void walk.found.set(path, old);

    const isSettled = Date.now() - stats.ctimeMs > SETTLED_MS;
    const file = await readEntry(at, path, stats);
    if (isSettled) this.#stamps.set(path, stampOf(stats, file.hash));
    this.#add(walk, file);
  }

  #add(walk: Walk, file: SavedFile): void {
    walk.found.set(file.path, infoOf(file));
    if (!isSame(file, this.base.get(file.path))) walk.changed.set(file.path, file);
  }

  #skip(walk: Walk, path: string, error: unknown): void {
    if (codeOf(error) === 'ENOENT') return;
    walk.skipped.push(`${quotePath(path)} (${reasonOf(error)})`);
    const old = this.base.get(path);
    if (old) walk.found.set(path, old);
    if (old?.kind !== 'folder') return;
    for (const [below, entry] of this.base) if (below.startsWith(`${path}/`)) walk.found.set(below, entry);
  }
}

function isFull(walk: Walk): boolean {
  walk.excess ??= findExceededLimit(walk.usage, walk.allowed);
  return walk.excess !== undefined;
}

async function readEntry(at: string, path: string, stats: Stats): Promise<SavedFile> {
  if (stats.isSymbolicLink()) return fileOf(path, 'link', await readlink(at, { encoding: 'buffer' }));
  const content = await readFromDisk(at, stats.size);
  if (!content) throw new Error('it was replaced while it was read');
  return fileOf(path, 'file', content, (stats.mode & 0o100) !== 0);
}

function stampOf({ ino, size, mode, mtimeMs, ctimeMs }: Stats, hash: string): string {
  return [ino, size, mode, mtimeMs, ctimeMs, hash].join();
}
