import type { CommandInfo, InputInfo } from '../api/commands.js';
import { code, groupBy, linkTo, page, prose, sentence, table } from './markdown.js';

const INTRODUCTION = `This page lists every command of \`longwatch\`, with its arguments and flags. \`<name>\` is required, and \`[name]\` is optional.

\`\`\`sh
npx longwatch run support "Ticket 7" --detach --json
\`\`\`

[Using the command line](../guides/command-line.md) explains the output and the exit codes, and how a command finds its server.
\`longwatch --version\` prints the version.`;

export function cliPage(program: CommandInfo): string {
  const runnable = (command: CommandInfo): CommandInfo[] =>
    command.commands.length > 0 ? command.commands.flatMap(runnable) : [command];
  const commands = runnable(program);
  const isCommon = ({ usage }: InputInfo) =>
    commands.every(({ options }) => options.some((option) => option.usage === usage));

  function describe(command: CommandInfo, parent: string): string[] {
    const name = `${parent} ${command.name}`;
    const options = command.options.filter((option) => !isCommon(option));
    const usage = [name, ...command.arguments.map(({ syntax }) => syntax), ...(options.length > 0 ? ['[flags]'] : [])];
    return [
      `${parent === program.name ? '###' : '####'} ${name}`,
      [
        prose(sentence(command.description)),
        ...(command.isDefault ? [`${code(parent)} alone does the same.`] : []),
        ...command.aliases.map((alias) => `It can also be written ${code(`${parent} ${alias}`)}.`),
      ].join(' '),
      command.arguments.length > 0 ? `\`\`\`text\n${usage.join(' ')}\n\`\`\`` : '',
      table(['Argument or flag', 'Meaning'], [...command.arguments, ...options].filter(isExplained).map(rowOf)),
      ...command.commands.flatMap((each) => describe(each, name)),
    ];
  }

  const groups = groupBy(program.commands, ({ group }) => group.replace(/:$/, ''));
  const links = (members: CommandInfo[]) => members.map(({ name }) => linkTo(`${program.name} ${name}`, code(name)));
  return page('CLI reference', "the command line's definitions", [
    INTRODUCTION,
    table(
      ['To', 'Use'],
      groups.map(([group, members]) => [group, links(members).join(', ')]),
    ),
    '## Flags of every command',
    table(
      ['Flag', 'Meaning'],
      [['`--help`', "Show the command's usage."], ...(commands[0]?.options ?? []).filter(isCommon).map(rowOf)],
    ),
    ...groups.flatMap(([group, members]) => [
      `## ${group}`,
      ...members.flatMap((each) => describe(each, program.name)),
    ]),
  ]);
}

/** An argument with nothing to explain appears only in the usage line. */
const isExplained = (input: InputInfo) => input.syntax.startsWith('-') || rowOf(input)[1] !== '';

function rowOf({ syntax, description, choices, defaultValue, isMandatory }: InputInfo): string[] {
  const notes = [
    sentence(description),
    choices && `One of ${choices.map(code).join(', ')}.`,
    (typeof defaultValue === 'string' || typeof defaultValue === 'number') && `Default ${code(String(defaultValue))}.`,
    isMandatory && 'Required.',
  ];
  return [code(syntax), notes.filter(Boolean).join(' ')];
}
