import type { Command } from 'commander';
import { visible } from '../../core/kernel/base/text.js';
import type { FileContent } from '../../core/workspace/tree.js';
import { Api } from '../kernel/base/api.js';
import { addCommand } from '../kernel/base/flags.js';
import { print, reportTable, toJson, type Flags } from '../kernel/base/output.js';

export function addFileCommands(program: Command): void {
  addCommand(program, 'files <job>', "list the saved files of a job's workspace, or print one")
    .argument('[path]', 'the file to print; redirect the output to get its exact bytes')
    .action((id: string, path: string | undefined, flags: Flags) =>
      path === undefined ? list(id, flags) : show(id, path, flags),
    );
}

async function list(id: string, flags: Flags): Promise<void> {
  const items = await new Api(flags).getAll('/jobs/:id/files', { params: { id } });
  const rows = items.map(({ kind, executable, size, path }) => [
    executable ? 'executable' : kind,
    kind === 'file' ? String(size) : '',
    path,
  ]);
  reportTable(flags, { items, next: null }, ['KIND', 'BYTES', 'PATH'], rows, 'No files.');
}

async function show(id: string, path: string, flags: Flags): Promise<void> {
  const file = await new Api(flags).get('/jobs/:id/files/content', { params: { id }, query: { path } });
  if (flags.json) print(toJson(file));
  else if (process.stdout.isTTY) print(formatFile(file));
  else process.stdout.write(Buffer.from(file.content, file.encoding));
}

/** Formats a file for a terminal, with control characters escaped. */
export function formatFile({ kind, encoding, size, content }: FileContent): string {
  if (encoding === 'base64') return `A binary ${kind} of ${size} bytes. Redirect the output to save it.`;
  if (kind === 'link') return `A link to ${visible(content)}`;
  return visible(content.replaceAll('\r\n', '\n').replace(/\n$/, ''), '\n\t');
}
