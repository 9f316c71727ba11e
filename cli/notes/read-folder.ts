import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { invalidRequest, LongwatchError, messageOf } from '../../core/kernel/base/errors.js';
import { keyOf } from '../../core/kernel/base/paths.js';
import { MARKDOWN } from '../../core/notes/extension.js';
import { notePathSchema } from '../../core/notes/paths.js';
import { NOTE_LIMITS, noteTooLarge, type NoteFile } from '../../core/notes/notes.js';
import { describeIssues } from '../../core/kernel/base/validation.js';
import { toText } from '../kernel/base/input.js';

export interface Skipped {
  path: string;
  why: 'hidden' | 'a link' | 'not Markdown';
}

export interface Folder {
  notes: NoteFile[];
  skipped: Skipped[];
  /** Why each Markdown file or subfolder that could not be read is not among the notes. */
  failures: LongwatchError[];
}

/** The Markdown files of a folder and those below it, as notes under `into`. No link is followed. */
export async function readFolder(root: string, into = ''): Promise<Folder> {
  const notes = new Map<string, NoteFile>();
  const skipped: Skipped[] = [];
  const failures: LongwatchError[] = [];

  function keepFailure(error: unknown): void {
    if (!(error instanceof LongwatchError)) throw error;
    failures.push(error);
  }

  async function add(path: string): Promise<void> {
    const file = join(root, path);
    const note = await readNoteFile(file, `${into}/${path}`);
    if (Buffer.byteLength(note.text) > NOTE_LIMITS.noteBytes) throw noteTooLarge(file);
    const duplicate = notes.get(keyOf(note.path));
    if (duplicate) throw invalidRequest(`${file} would be the same note as ${duplicate.path}. Rename one.`);
    notes.set(keyOf(note.path), note);
  }

  async function walk(folder: string): Promise<void> {
    const entries = await readdir(join(root, folder), { withFileTypes: true }).catch(cannotRead(join(root, folder)));
    for (const entry of entries.toSorted((a, b) => (a.name < b.name ? -1 : 1))) {
      const path = folder + entry.name;
      if (entry.name.startsWith('.')) skipped.push({ path, why: 'hidden' });
      else if (entry.isSymbolicLink()) skipped.push({ path, why: 'a link' });
      else if (entry.isDirectory()) await walk(`${path}/`).catch(keepFailure);
      else if (!entry.isFile() || !MARKDOWN.test(path)) skipped.push({ path, why: 'not Markdown' });
      else await add(path).catch(keepFailure);
    }
  }

  await walk('');
  return { notes: [...notes.values()], skipped, failures };
}

async function readNoteFile(file: string, given: string): Promise<NoteFile> {
  const path = notePathSchema.safeParse(given);
  if (path.success) return { path: path.data, text: await readText(file) };
  throw invalidRequest(`${file}: a note's path ${describeIssues(path.error)}. Rename it.`);
}

export async function readText(file: string): Promise<string> {
  // UTF-16 with CRLF can take four times the bytes of what is stored, and its mark two more.
  if ((await stat(file).catch(cannotRead(file))).size > 4 * NOTE_LIMITS.noteBytes + 2) throw noteTooLarge(file);
  return toText(await readFile(file).catch(cannotRead(file)), file);
}

function cannotRead(path: string) {
  return (cause: unknown): never => {
    const message = `${path} cannot be read (${messageOf(cause)}). Check its name and permissions.`;
    throw new LongwatchError('unreadable_file', message, { cause });
  };
}
