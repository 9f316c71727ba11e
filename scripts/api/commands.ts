import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { indent } from './layout.js';

export interface CommandInfo {
  name: string;
  aliases: string[];
  /** It runs when its parent is given no command. */
  isDefault: boolean;
  arguments: string[];
  options: { long: string; usage: string }[];
  commands: CommandInfo[];
}

/** The commands as `longwatch` really declares them. */
export function readCommands(root: string): CommandInfo {
  const imports = ['tsx/esm', new URL('print-commands.js', import.meta.url).href].flatMap((url) => ['--import', url]);
  const args = [...imports, join(root, 'cli', 'main.ts')];
  return JSON.parse(execFileSync(process.execPath, args, { cwd: root, encoding: 'utf8' })) as CommandInfo;
}

export function listCommands(command: CommandInfo, parents: string[] = []): string[] {
  const path = [...parents, [command.name, ...command.aliases].join('|')];
  const head = [...path, ...command.arguments, ...(command.isDefault ? ['(the default)'] : [])].join(' ');
  return [
    [head, ...command.options.map(({ usage }) => indent(usage)).toSorted()].join('\n'),
    ...command.commands.flatMap((each) => listCommands(each, path)).toSorted(),
  ];
}
