import { InvalidArgumentError, type Command } from 'commander';

/** A command that ran, and whose answer is no: `value` is still its JSON output. */
export class CommandFailed extends Error {
  constructor(
    message: string,
    readonly value: unknown,
    readonly exitCode = 1,
  ) {
    super(message);
  }
}

export function number(text: string): number {
  if (!/^\d+(\.\d+)?$/.test(text)) throw new InvalidArgumentError('Write a number such as 30 or 2.5.');
  return Number(text);
}

export function port(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new InvalidArgumentError('Write a port from 0 to 65535.');
  return Number(text);
}

export function paged(command: Command): Command {
  return command
    .option('--limit <n>', 'how many, up to 200 (default 50)')
    .option('--cursor <cursor>', 'where the last page ended');
}

export function moreAfter(next: string | null): string {
  return next ? `\nThere are more: add --cursor ${next}` : '';
}
