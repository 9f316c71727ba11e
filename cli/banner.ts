import { relative } from 'node:path';
import { DATA_FOLDER, type Dev } from '../client/kernel/base/dev.js';
import type { AgentInfo } from '../core/kernel/agents/info.js';
import { describeSchedule } from './passes/commands.js';
import { command, paint } from './kernel/base/output.js';

interface Running extends Omit<Dev, 'pid'> {
  consoleUrl: string;
  dataDir: string;
  postgres: string;
  agents: AgentInfo[];
  /** How many warnings the agents' skills gave as they loaded. */
  skillWarnings: number;
}

/** What `dev` prints once it is ready. */
export function banner({
  url,
  consoleUrl,
  token,
  temporalAddress,
  temporalUiUrl,
  databaseUrl,
  dataDir,
  postgres,
  agents,
  skillWarnings,
}: Running): string {
  const row = (label: string, value: string) => `  ${paint('dim', label.padEnd(12))} ${value}`;
  const isScripted = agents.some(({ model }) => model?.startsWith('scripted/'));
  const nearby = relative('.', dataDir);
  const steps: [string, string][] = [
    ['console', 'print a new link to the console; each signs you in once'],
    ['approve', 'see what is waiting, and answer it'],
    ['jobs', 'list jobs; `show <job>` tells what one did'],
    [`run ${agents[0]?.id ?? '<agent>'}`, 'start a job and follow it'],
  ];
  const width = Math.max(...steps.map(([words]) => words.length));
  return [
    '',
    paint('bold', 'Longwatch is running.'),
    '',
    row('Console', consoleUrl),
    row('API', `${url}/api`),
    row('Admin token', token),
    row('Temporal UI', temporalUiUrl ?? 'wherever your Temporal has it'),
    row('Temporal', temporalAddress),
    row(
      'Postgres',
      postgres === 'external' ? 'DATABASE_URL' : `${databaseUrl}${postgres === 'pglite' ? ' (PGlite)' : ''}`,
    ),
    row('Data', dataDir),
    ...agents.map((agent) =>
      row('Agent', `${agent.id}, ${describeSchedule(agent)}, ${agent.model ? `on ${agent.model}` : 'with no model'}`),
    ),
    ...(agents.length === 0 ? [row('Worker', `none; start one with ${command('worker')}`)] : []),
    ...(skillWarnings > 0
      ? [
          '',
          paint(
            'yellow',
            `Some skills did not load as they are. ${command('doctor')} lists the warnings (${skillWarnings}).`,
          ),
        ]
      : []),
    ...(isScripted
      ? ['', paint('yellow', 'A scripted/ model is a fixed script, not an AI. Everything else here is real.')]
      : []),
    '',
    `Try next, in another terminal${nearby === DATA_FOLDER ? ' in this folder' : `, adding --data-dir ${dataDir}`}:`,
    ...steps.map(([words, what]) => `  ${command(words.padEnd(width))}  ${what}`),
    '',
    'Ctrl-C stops everything. Jobs and approvals carry on at the next start.',
  ].join('\n');
}
