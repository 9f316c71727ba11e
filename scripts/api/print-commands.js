// Loaded ahead of the CLI, which then prints its commands instead of running one.
import { Command } from 'commander';

const details = ({ argChoices, defaultValue, mandatory }) =>
  (argChoices ? ` (${argChoices.join(' | ')})` : '') +
  (defaultValue === undefined ? '' : ` = ${JSON.stringify(defaultValue)}`) +
  (mandatory ? ' (required)' : '');

function usageOf(argument) {
  const name = argument.name() + (argument.variadic ? '...' : '');
  return (argument.required ? `<${name}>` : `[${name}]`) + details(argument);
}

const describe = (command) => ({
  name: command.name(),
  aliases: command.aliases(),
  isDefault: command.parent?._defaultCommandName === command.name(),
  arguments: command.registeredArguments.map(usageOf),
  options: command.options.map((option) => ({ long: option.long, usage: option.flags + details(option) })),
  commands: command.commands.map(describe),
});

Command.prototype.parseAsync = async function () {
  process.stdout.write(JSON.stringify(describe(this)));
  return this;
};
