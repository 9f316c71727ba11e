// Loaded ahead of the CLI, which then prints its commands instead of running one.
import { Command } from 'commander';

const details = ({ argChoices, defaultValue, mandatory }) =>
  (argChoices ? ` (${argChoices.join(' | ')})` : '') +
  (defaultValue === undefined ? '' : ` = ${JSON.stringify(defaultValue)}`) +
  (mandatory ? ' (required)' : '');

const describeInput = (syntax, input) => ({
  syntax,
  usage: syntax + details(input),
  description: input.description,
  choices: input.argChoices,
  defaultValue: input.defaultValue,
  isMandatory: input.mandatory,
});

function describeArgument(argument) {
  const name = argument.name() + (argument.variadic ? '...' : '');
  return describeInput(argument.required ? `<${name}>` : `[${name}]`, argument);
}

const describe = (command) => ({
  name: command.name(),
  description: command.description(),
  group: command.helpGroup(),
  aliases: command.aliases(),
  isDefault: command.parent?._defaultCommandName === command.name(),
  arguments: command.registeredArguments.map(describeArgument),
  options: command.options.map((option) => describeInput(option.flags, option)),
  commands: command.commands.map(describe),
});

Command.prototype.parseAsync = async function () {
  await new Promise((resolve) => process.stdout.write(JSON.stringify(describe(this)), resolve));
  return this;
};
