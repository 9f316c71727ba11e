import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { indent } from './layout.js';

/** An argument or a flag. */
export interface InputInfo {
  /** Such as `<job>` or `--port <port>`. */
  syntax: string;
  /** The syntax, followed by the choices and the default. */
  usage: string;
  description: string;
  choices?: string[];
  defaultValue?: unknown;
  isMandatory?: boolean;
}

export interface CommandInfo {
  name: string;
  description: string;
  /** The heading that it has in `--help`. */
  group: string;
  aliases: string[];
  /** It runs when its parent is given no command. */
  isDefault: boolean;
  arguments: InputInfo[];
  options: InputInfo[];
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
  const head = [
    ...path,
    ...command.arguments.map(({ usage }) => usage),
    ...(command.isDefault ? ['(the default)'] : []),
  ].join(' ');
  return [
    [head, ...command.options.map(({ usage }) => indent(usage)).toSorted()].join('\n'),
    ...command.commands.flatMap((each) => listCommands(each, path)).toSorted(),
  ];
}
