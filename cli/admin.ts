import type { Command } from 'commander';
import type { AgentInfo } from '../core/agents.js';
import type { Page } from '../core/pages.js';
import { Api } from './api.js';
import { command, report, table, type Flags } from './output.js';

export function describeSchedule({ schedule }: AgentInfo): string {
  if (!schedule) return 'on demand';
  return 'every' in schedule ? `every ${schedule.every}` : `cron ${schedule.cron}`;
}

export function addAdminCommands(program: Command): void {
  const agents = program.command('agents').description('list agents, or run one now');
  agents
    .command('list', { isDefault: true })
    .description('list the agents')
    .action(async (flags: Flags) => {
      const page = await new Api(flags).get<Page<AgentInfo>>('/agents');
      const rows = page.items.map((agent) => [
        agent.id,
        agent.model,
        describeSchedule(agent),
        agent.tools.map(({ name }) => name).join(', '),
      ]);
      report(flags, page, () =>
        rows.length > 0 ? table(['AGENT', 'MODEL', 'WAKES', 'TOOLS'], rows) : 'No worker has published an agent yet.',
      );
    });
  agents
    .command('trigger')
    .description("fire an agent's schedule now")
    .argument('<agent>')
    .action(async (id: string, flags: Flags) => {
      const result = await new Api(flags).post(`/agents/${encodeURIComponent(id)}/trigger`);
      report(flags, result, () => `Triggered. If there is work, a pass will show in ${command('jobs')}`);
    });

  program
    .command('migrate')
    .description('bring the database schema up to date; workers and servers also do this as they start')
    .action(async (flags: Flags) => {
      const applied = await (await import('../client/setup.js')).migrateDatabase(flags);
      report(flags, { applied }, () =>
        applied.length > 0 ? `Applied ${applied.join(', ')}.` : 'The schema is up to date.',
      );
    });
}
