// The operations behind the file tools. They run under the workspace's lock, and their errors are shown to the model.
import { ancestorsOf, parentOf, ROOT } from '../../core/workspace/paths.js';
import { quotePath } from '../../core/kernel/base/paths.js';
import { asText, fileOf, findExceededLimit, folderAt, isSame, allowedUsage } from '../../core/workspace/tree.js';
import type { FileInfo, SavedFile } from '../../core/workspace/tree.js';
import type { WorkspaceLimits } from '../../core/workspace/config.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { deleteFiles, findFile, findInfos, listFiles, measureFiles, putFiles } from '../../store/workspace/files.js';

export interface Files {
  sql: Sql;
  jobId: string;
  limits: WorkspaceLimits;
}

type Encoding = 'utf8' | 'base64';
type ReadArgs = { path: string; fromLine?: number; lines?: number; encoding?: Encoding };
type WriteArgs = { path: string; content: string; encoding?: Encoding; executable?: boolean };
type EditArgs = { path: string; oldText: string; newText: string; all?: boolean };

export async function readFile(files: Files, { path, fromLine = 1, lines, encoding }: ReadArgs): Promise<string> {
  const file = await requireFile(files, path);
  if (encoding === 'base64') return file.content.toString('base64');
  const text = textOf(file);
  if (fromLine === 1 && lines === undefined) return text || '[The file is empty.]';
  const all = text.split(/(?<=\n)/);
  if (fromLine > all.length) throw new Error(`${quotePath(path)} has only ${all.length} lines.`);
  return all.slice(fromLine - 1, lines && fromLine - 1 + lines).join('');
}

export async function writeFile(files: Files, { path, content, encoding, executable }: WriteArgs): Promise<string> {
  const { entry, missing } = await locate(files, path);
  if (entry && entry.kind !== 'file') throw await wrongKind(files, entry);
  const bytes = Buffer.from(content, encoding);
  // Node silently skips invalid base64, so compare after a round trip.
  if (encoding === 'base64' && bytes.toString('base64url') !== asBase64Url(content))
    throw new Error('content is not base64. Nothing was written.');
  await save(files, entry, fileOf(path, 'file', bytes, executable ?? entry?.executable), missing);
  return `Wrote ${bytes.length} bytes to ${quotePath(path)}.`;
}

function asBase64Url(base64: string): string {
  return base64.replace(/[\s=]/g, '').replaceAll('+', '-').replaceAll('/', '_');
}

export async function editFile(files: Files, { path, oldText, newText, all }: EditArgs): Promise<string> {
  const file = await requireFile(files, path);
  const parts = textOf(file).split(oldText);
  const count = parts.length - 1;
  if (count === 0) throw new Error(`oldText is not in ${quotePath(path)}. Read the file, and copy the text exactly.`);
  if (count > 1 && !all)
    throw new Error(`oldText is in ${quotePath(path)} ${count} times. Give more of the text around it, or set all.`);
  // Check the size before building the text, because a short call can ask for gigabytes.
  checkSize(files, file.size + count * (Buffer.byteLength(newText) - Buffer.byteLength(oldText)));
  await save(files, file, fileOf(path, 'file', Buffer.from(parts.join(newText)), file.executable), []);
  return `Made ${count} ${count === 1 ? 'replacement' : 'replacements'} in ${quotePath(path)}.`;
}

export async function listFolder(files: Files, { path, recursive }: { path: string; recursive?: boolean }) {
  const entry = await requireEntry(files, path);
  if (entry.kind !== 'folder') return describe(entry);
  const below = await listFiles(files.sql, files.jobId, { folder: path });
  const shown = below.filter((file) => recursive || parentOf(file.path) === path);
  return shown.map(describe).join('\n') || '[The folder is empty.]';
}

function describe({ path, kind, size, executable }: FileInfo): string {
  const quoted = JSON.stringify(path);
  const name = quoted === `"${path}"` ? path : quoted;
  if (kind === 'file') return `${name} (${size} bytes${executable ? ', executable' : ''})`;
  return kind === 'folder' ? `${name}/` : `${name} (link)`;
}

export async function removeEntry(files: Files, { path, recursive }: { path: string; recursive?: boolean }) {
  if (path === ROOT) throw new Error('the workspace itself cannot be deleted. Name something in it.');
  await requireEntry(files, path);
  const below = await listFiles(files.sql, files.jobId, { folder: path });
  if (below.length > 0 && !recursive)
    throw new Error(`${quotePath(path)} is not empty. Set recursive to delete it with all that it holds.`);
  await deleteFiles(files.sql, files.jobId, [path, ...below.map((file) => file.path)]);
  return `Deleted ${quotePath(path)}.`;
}

/** No link is followed, not even within the workspace: a link must not bypass a permission rule about a path. */
async function locate(files: Files, path: string): Promise<{ entry: FileInfo | undefined; missing: string[] }> {
  if (path === ROOT) return { entry: folderAt(ROOT), missing: [] };
  const ancestors = ancestorsOf(path);
  const found = await findInfos(files.sql, files.jobId, [...ancestors, path]);
  const obstacle = ancestors.map((folder) => found.get(folder)).find((entry) => entry && entry.kind !== 'folder');
  if (obstacle) throw await wrongKind(files, obstacle);
  return { entry: found.get(path), missing: ancestors.filter((folder) => !found.has(folder)) };
}

async function requireEntry(files: Files, path: string): Promise<FileInfo> {
  const { entry } = await locate(files, path);
  if (!entry) throw new Error(`there is no ${quotePath(path)} in the workspace.`);
  return entry;
}

async function requireFile(files: Files, path: string): Promise<SavedFile> {
  const entry = await requireEntry(files, path);
  const file = entry.kind === 'file' && (await findFile(files.sql, files.jobId, path));
  if (!file) throw await wrongKind(files, entry);
  return file;
}

async function wrongKind({ sql, jobId }: Files, { path, kind }: FileInfo): Promise<Error> {
  if (kind !== 'link')
    return new Error(`${quotePath(path)} is a ${kind}, not a ${kind === 'file' ? 'folder' : 'file'}.`);
  const target = String((await findFile(sql, jobId, path))?.content);
  return new Error(`${quotePath(path)} is a link to ${quotePath(target)}, and file tools follow no links.`);
}

function textOf({ path, size, content }: SavedFile): string {
  const text = asText(content);
  if (text === undefined) throw new Error(`${quotePath(path)} is binary (${size} bytes). Read and write it as base64.`);
  return text;
}

function checkSize({ limits }: Files, size: number): void {
  if (size > limits.maxFileBytes)
    throw new Error(`the file would have ${size} bytes, and the limit is ${limits.maxFileBytes}. Nothing was written.`);
}

async function save(files: Files, old: FileInfo | undefined, file: SavedFile, folders: string[]): Promise<void> {
  if (isSame(old, file)) return;
  checkSize(files, file.size);
  const now = await measureFiles(files.sql, files.jobId);
  const then = { files: now.files + folders.length + (old ? 0 : 1), bytes: now.bytes + file.size - (old?.size ?? 0) };
  const excess = findExceededLimit(then, allowedUsage(now, files.limits));
  if (excess) throw new Error(`${excess}. Nothing was written. Delete something first.`);
  await putFiles(files.sql, files.jobId, [...folders.map(folderAt), file]);
}
