// Asks for confirmation before a command that cannot be undone, unless it has `--yes`.
import { invalidRequest } from '../../../core/kernel/base/errors.js';
import { CommandFailed } from './flags.js';
import type { Flags } from './output.js';
import { isInteractive, openTerminal } from './terminal.js';

export function requireTerminal(flags: Flags, warning: string): void {
  if (!isInteractive(flags)) throw invalidRequest(`${warning} Add --yes to go ahead.`);
}

export async function confirm(question: string, otherwise: string): Promise<void> {
  const terminal = openTerminal();
  const typed = await terminal.ask(`${question} [y/N] `).catch(() => '');
  terminal.close();
  if (!/^y(es)?$/i.test(typed)) throw new CommandFailed(otherwise, null);
}
