import pLimit from 'p-limit';
import { quotePath } from '../../core/kernel/base/paths.js';
import { shorten } from '../../core/kernel/base/text.js';
import type { WorkspaceLimits } from '../../core/workspace/config.js';
import type { EnvironmentEntry, EnvironmentInstance } from '../../core/workspace/environment.js';
import { MAX_PATH_BYTES, parentOf, pathSchema, ROOT } from '../../core/workspace/paths.js';
import { differences, fileOf, findExceededLimit, folderAt, infoOf, isSame } from '../../core/workspace/tree.js';
import { allowedUsage, usageOf, type FileInfo, type SavedFile, type Tree } from '../../core/workspace/tree.js';
import { inBatches } from '../../store/workspace/files.js';
import { fileProblem } from './file-errors.js';

/** Files are read and written side by side, because each may cost a round trip to another machine. */
const FILES_AT_ONCE = 16;

export type InstanceFiles = Pick<EnvironmentInstance, 'listFiles' | 'readFile' | 'writeFile' | 'removeFile'>;

export interface Scan {
  /** The entries in the instance. An entry that cannot be saved is replaced by its earlier version. */
  found: Tree;
  /** The entries that differ from the working copy's `base`, with their content. */
  changed: Map<string, SavedFile>;
  /** Each entry that cannot be saved, and why. */
  skipped: string[];
  /** Whether a skipped entry has an earlier version, which it may or may not still match. */
  skipsSaved?: true;
  /** The limit at which the scan stopped. Such a scan must not be saved. */
  excess?: string;
}

/** A copy, in an instance of an environment, of the workspace's files in Postgres. */
export class WorkingCopy {
  /** The instance's entries at the last save or load. Any difference from this was made by commands. */
  base: Tree = new Map();
  /** By path, the version and hash that a file had when it was last read. */
  readonly #stamps = new Map<string, string>();

  constructor(
    private readonly files: InstanceFiles,
    private readonly limits: WorkspaceLimits,
  ) {}

  async scan(): Promise<Scan> {
    const allowed = allowedUsage(usageOf(this.base), this.limits);
    const scan: Scan = { found: new Map(), changed: new Map(), skipped: [] };
    const entries = await this.files.listFiles(allowed.files);
    const toRead: EnvironmentEntry[] = [];
    const folders = new Set([ROOT]);
    let bytes = 0;
    for (const entry of entries.toSorted((one, other) => (one.path < other.path ? -1 : 1))) {
      // This leaves out what is below a skipped folder, and any path that would lead through a link or out of the folder.
      if (!folders.has(parentOf(entry.path))) continue;
      const problem = this.#problemWith(entry);
      if (problem) this.#skip(scan, entry.path, problem);
      else if (entry.kind === 'folder') {
        folders.add(entry.path);
        this.#add(scan, folderAt(entry.path));
      } else {
        bytes += entry.size;
        toRead.push(entry);
      }
    }
    scan.excess = findExceededLimit({ files: entries.length, bytes }, allowed);
    if (!scan.excess) await forEach(toRead, (entry) => this.#read(scan, entry));
    return scan;
  }

  /** Updates the instance to match `tree`, writing only what differs from `base`. Returns the entries that failed. */
  async load(tree: Tree, read: (paths: string[]) => Promise<SavedFile[]>): Promise<string[]> {
    const failures: string[] = [];
    const fail = (path: string) => (error: unknown) => failures.push(`${quotePath(path)} (${fileProblem(error)})`);
    const remove = ({ path }: FileInfo) => this.files.removeFile(path).then(() => this.base.delete(path), fail(path));
    const write = async (file: SavedFile) => {
      // On a case-insensitive disk, `A/` may have failed because `a/` exists. Its files must not land in `a/`.
      const parent = parentOf(file.path);
      if (parent !== ROOT && this.base.get(parent)?.kind !== 'folder') return;
      await this.files.writeFile(file).then(() => this.base.set(file.path, infoOf(file)), fail(file.path));
    };

    const paths = differences(this.base, tree);
    const outdated = paths.flatMap((path) => this.base.get(path) ?? []);
    for (const level of byDepth(outdated).toReversed()) await forEach(level, remove);
    for (const batch of inBatches(paths.flatMap((path) => tree.get(path) ?? [])))
      for (const level of byDepth(await read(batch.map(({ path }) => path)))) await forEach(level, write);
    return failures;
  }

  #problemWith({ path, kind, size, problem }: EnvironmentEntry): string | undefined {
    if (problem !== undefined) return shorten(problem, 200);
    if (Buffer.byteLength(path) > MAX_PATH_BYTES) return `its path is too long, past ${MAX_PATH_BYTES} bytes`;
    if (path === ROOT || pathSchema.safeParse(path).data !== path) return 'its name is not valid';
    if (kind === 'folder') return undefined;
    if (kind !== 'file' && kind !== 'link') return 'it is not a file, a folder or a link';
    const maxBytes = Math.max(this.limits.maxFileBytes, this.base.get(path)?.size ?? 0);
    return size >= 0 && size <= maxBytes ? undefined : `it has ${size} bytes, and the limit is ${maxBytes}`;
  }

  async #read(scan: Scan, { path, kind, size, executable, version }: EnvironmentEntry): Promise<void> {
    const old = this.base.get(path);
    if (old && version !== undefined && this.#stamps.get(path) === `${version} ${old.hash}`)
      return void scan.found.set(path, old);
    const content = await this.files
      .readFile(path, size)
      .catch((error: unknown) => this.#skip(scan, path, fileProblem(error)));
    if (!content) return;
    const bytes = Buffer.from(content.buffer, content.byteOffset, Math.min(content.length, size));
    const file = kind === 'link' ? fileOf(path, 'link', bytes) : fileOf(path, 'file', bytes, executable);
    if (version !== undefined) this.#stamps.set(path, `${version} ${file.hash}`);
    this.#add(scan, file);
  }

  #add(scan: Scan, file: SavedFile): void {
    scan.found.set(file.path, infoOf(file));
    if (!isSame(file, this.base.get(file.path))) scan.changed.set(file.path, file);
  }

  #skip(scan: Scan, path: string, problem: string): undefined {
    scan.skipped.push(`${quotePath(path)} (${problem})`);
    const old = this.base.get(path);
    if (!old) return;
    scan.found.set(path, old);
    scan.skipsSaved = true;
    if (old.kind !== 'folder') return;
    for (const [below, entry] of this.base) if (below.startsWith(`${path}/`)) scan.found.set(below, entry);
  }
}

/** After a failure, it starts no more work. */
async function forEach<Item>(items: Item[], work: (item: Item) => Promise<unknown>): Promise<void> {
  const limit = pLimit(FILES_AT_ONCE);
  await limit.map(items, (item) => work(item)).finally(() => limit.clearQueue());
}

/** Groups entries by their depth, so that a folder is in an earlier group than its contents. */
function byDepth<File extends FileInfo>(files: File[]): File[][] {
  const levels: File[][] = [];
  for (const file of files) (levels[file.path.split('/').length] ??= []).push(file);
  return levels.filter(Boolean);
}
