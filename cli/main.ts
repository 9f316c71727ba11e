#!/usr/bin/env node
import { inspect } from 'node:util';
import { Command, CommanderError } from 'commander';
import { VERSION } from '../client/kernel/base/package.js';
import { LongwatchError, messageOf } from '../core/kernel/base/errors.js';
import { redactorFor } from '../core/kernel/base/redaction.js';
import { visible } from '../core/kernel/base/text.js';
import { loadDotEnv } from '../workers/load-config.js';
import { addAgentCommands } from './passes/commands.js';
import { addApprovalCommands } from './kernel/jobs/approvals.js';
import { addCaseCommands } from './maintenance/commands.js';
import { addCheckCommands } from './checks/commands.js';
import { addConsoleCommand } from './kernel/access/console.js';
import { addDataCommands } from './data/commands.js';
import { addDoctorCommand } from './operations/doctor.js';
import { addEventCommands } from './events/commands.js';
import { addFileCommands } from './workspace/commands.js';
import { CommandFailed, grace, port } from './kernel/base/flags.js';
import { init } from './init.js';
import { addInterventionCommands } from './kernel/jobs/interventions.js';
import { addJobCommands } from './kernel/jobs/commands.js';
import { addNoteCommands } from './notes/commands.js';
import { addNotificationCommands } from './notifications/commands.js';
import { addOrientationCommands } from './orientation/commands.js';
import { print, report, tell, toJson, type Flags } from './kernel/base/output.js';
import { addPolicyCommands } from './kernel/access/policy.js';
import { addReleaseCommands } from './releases/commands.js';
import type { ServerFlags } from './servers.js';
import { addUserCommands } from './kernel/access/users.js';

const program = new Command('longwatch')
  .description('Run AI agents that work unattended, wait for approval, and do what was approved once.')
  .version(VERSION)
  .exitOverride()
  .configureOutput({ outputError: () => {} });

// Loaded only when asked for, so that the other commands start without Temporal's SDK.
const server = (name: 'dev' | 'worker' | 'serve') => async (flags: ServerFlags) =>
  (await import('./servers.js'))[name](flags);
const CONFIG = ['--config <file>', 'default longwatch.config.ts, .js or .mjs'] as const;
const PORT = ['--port <port>', 'of the HTTP API (default 7411); 0 picks a free one', port] as const;
const ALLOW_HOST = [
  '--allow-host <names...>',
  'more host names to answer to, as LONGWATCH_ALLOWED_HOSTS gives',
] as const;
const GRACE = ['--grace <time>', 'how long running calls and requests get at a stop (default 20s)', grace] as const;
const HOST = ['--host <host>', 'the address to listen on (default 127.0.0.1)'] as const;

program.commandsGroup('Run the system:');
program.command('init').description('write an example project').argument('[folder]', 'where', '.').action(init);
program
  .command('dev')
  .description('run Temporal, Postgres, a worker, the HTTP API and the console on this machine')
  .option(...CONFIG)
  .option(...PORT)
  .option(...ALLOW_HOST)
  .option('--no-worker', 'leave the worker out')
  .option(...GRACE)
  .action(server('dev'));
program
  .command('worker')
  .description("run a config's agents")
  .option(...CONFIG)
  .option('--port <port>', 'serve /healthz, /readyz and /metrics there; 0 picks a free one', port)
  .option(...HOST)
  .option(...GRACE)
  .action(server('worker'));
program
  .command('serve')
  .description('run the HTTP API and the console')
  .option(...PORT)
  .option(...HOST)
  .option(...ALLOW_HOST)
  .option(...GRACE)
  .action(server('serve'));
addConsoleCommand(program);
program
  .command('migrate')
  .description('bring the database schema up to date; workers also do this as they start')
  .action(async (flags: Flags) => {
    const applied = await (await import('../client/setup.js')).migrateDatabase(flags);
    report(flags, { applied }, () =>
      applied.length > 0 ? `Applied ${applied.join(', ')}.` : 'The schema is up to date.',
    );
  });
addDoctorCommand(program);
addDataCommands(program);
addAgentCommands(program);
program.helpCommand('help [command]', "show a command's flags");
program.commandsGroup('Work with jobs:');
addJobCommands(program);
addFileCommands(program);
addApprovalCommands(program);
addInterventionCommands(program);
program.commandsGroup('Work with events, notifications and notes:');
addEventCommands(program);
addNotificationCommands(program);
addNoteCommands(program);
program.commandsGroup('Keep agents in repair:');
addReleaseCommands(program);
addCheckCommands(program);
addCaseCommands(program);
addOrientationCommands(program);
program.commandsGroup('Say who may do what:');
addUserCommands(program);
addPolicyCommands(program);

function addCommonFlags(command: Command): void {
  if (command.commands.length > 0) return command.commands.forEach(addCommonFlags);
  command
    .option('--json', 'print JSON')
    .option('--data-dir <folder>', 'the data folder of `longwatch dev` (default .longwatch)');
  // A command that loads a config reads the .env beside it instead.
  if (!['dev', 'worker', 'eval', 'doctor'].includes(command.name())) command.hook('preAction', () => loadDotEnv('.'));
}
addCommonFlags(program);

/** Reports a failure in one line, and as JSON too if that was asked for. Returns the exit code. */
function reportFailure(error: unknown): number {
  if (error instanceof CommanderError && (error.exitCode === 0 || error.code === 'commander.help'))
    return error.exitCode;
  const wantsJson = process.argv.includes('--json');
  if (error instanceof CommandFailed) {
    if (wantsJson) print(toJson(error.value));
    tell(visible(error.message));
    return error.exitCode;
  }
  const { code, message, details } = toLongwatchError(error);
  if (wantsJson) print(toJson({ error: { code, message, details } }));
  tell(visible(`${code}: ${message}`));
  if (process.env.LONGWATCH_LOG_LEVEL === 'debug') tell(redactorFor(process.env).text(inspect(error)));
  return 1;
}

function toLongwatchError(error: unknown): LongwatchError {
  if (error instanceof LongwatchError) return error;
  if (!(error instanceof CommanderError)) {
    const what = redactorFor(process.env).text(messageOf(error));
    return new LongwatchError('internal_error', `${what}. Set LONGWATCH_LOG_LEVEL=debug to see where.`);
  }
  const what = error.message.replace(/^error: |\.$/g, '').replaceAll('\n', ' ');
  return new LongwatchError('invalid_request', `${what}. Add --help to see the usage.`);
}

// A reader such as `head` may leave early.
process.stdout.on('error', () => process.exit());
const exitCode = await program.parseAsync().then(() => 0, reportFailure);
// A user's config may hold connections open, so the process is ended, once its output has been written.
process.stderr.write('', () => process.stdout.write('', () => process.exit(exitCode)));
