// For a command that cannot be undone, and was given no `--yes`.
import { createInterface } from 'node:readline/promises';
import { LongwatchError } from '../core/errors.js';
import { isInteractive } from './ask.js';
import { CommandFailed } from './flags.js';
import type { Flags } from './output.js';

export function requireTerminal(flags: Flags, warning: string): void {
  if (!isInteractive(flags)) throw new LongwatchError('invalid_request', `${warning} Add --yes to go ahead.`);
}

export async function confirm(question: string, otherwise: string): Promise<void> {
  const terminal = createInterface({ input: process.stdin, output: process.stdout });
  const typed = await terminal.question(`${question} [y/N] `).catch(() => '');
  terminal.close();
  if (!/^y(es)?$/i.test(typed.trim())) throw new CommandFailed(otherwise, null);
}
