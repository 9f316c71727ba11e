import { InvalidArgumentError, type Command, type CommandOptions } from 'commander';
import { toMs } from '../../../core/kernel/base/durations.js';
import { invalidRequest, LongwatchError, messageOf } from '../../../core/kernel/base/errors.js';
import { isRecord } from '../../../core/kernel/base/json.js';
import type { Flags } from './output.js';

/** A command that ran but did not succeed, such as a failed job. `value` is still printed with --json. */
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

/** In milliseconds. */
export function grace(text: string): number {
  const length = text ? toMs(text) : Number.NaN;
  if (!(length >= 0 && length <= toMs('1d')))
    throw new InvalidArgumentError('Write a time from 0s to 1d, such as 45s.');
  return length;
}

export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

export function jsonObject(flag: string, text = '{}'): Record<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new LongwatchError(
      'invalid_json',
      `${flag} is not valid JSON (${messageOf(error)}). Write it like '{"amount": 20}'.`,
    );
  }
  if (isRecord(value)) return value;
  throw invalidRequest(`${flag} must be an object. Write it like '{"amount": 20}'.`);
}

export interface PageFlags extends Flags {
  /** As typed. The server checks it. */
  limit?: `${number}`;
  cursor?: string;
}

/** `usage` is the command's name, followed by any arguments that need no description. For example: `'show <job>'`. */
export function addCommand(parent: Command, usage: string, description: string, options?: CommandOptions): Command {
  return parent.command(usage, options).description(description);
}

export function paged(command: Command): Command {
  return command
    .option('--limit <n>', 'how many results to show, up to 200 (default 50)')
    .option('--cursor <cursor>', 'show the next page, with the cursor that the previous page printed');
}
