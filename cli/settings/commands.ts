import type { Command } from 'commander';
import { invalidRequest } from '../../core/kernel/base/errors.js';
import { shorten, visible } from '../../core/kernel/base/text.js';
import type { SettingField, SettingsStatus } from '../../core/settings/contracts.js';
import { describeValue, valueFromText } from '../../core/settings/typed-values.js';
import { Api } from '../kernel/base/api.js';
import { addCommand, paged, type PageFlags } from '../kernel/base/flags.js';
import { command, paint, report, reportTable, table, type Flags } from '../kernel/base/output.js';
import { utcTime } from '../kernel/jobs/views.js';

type AgentSettings = SettingsStatus & { id: string };

const VALUE_CHARS = 40;
const cell = (value: unknown) => shorten(describeValue(value), VALUE_CHARS);

export function addSettingCommands(agents: Command): void {
  addCommand(agents, 'settings <agent>', 'list the settings that an agent declares, with their values for you').action(
    async (id: string, flags: Flags) => {
      const agent = await new Api(flags).get('/agents/:id', { params: { id } });
      const { settings, settingFields, settingNotices } = agent;
      report(flags, { settings, settingFields, settingNotices }, describeSettings(agent));
    },
  );
  paged(addCommand(agents, 'changes <agent>', "list who changed an agent's declared settings")).action(listChanges);
}

/** Turns `name=value` arguments, and the names to reset, into the `settings` of a request. */
export function patchOf(fields: SettingField[], assignments: string[], unset: string[]): Record<string, unknown> {
  const values = assignments.map((assignment): [string, unknown] => {
    const [, name, text] = /^([^=]+)=(.*)$/s.exec(assignment) ?? [];
    if (name === undefined || text === undefined)
      throw invalidRequest(`${shorten(assignment, 100)} is not a name and a value. Write it like batch=20.`);
    return [name, valueFromText(fields.find((field) => field.name === name)?.schema ?? {}, text)];
  });
  const entries = [...values, ...unset.map((name): [string, unknown] => [name, null])];
  const twice = entries.find(([name], at) => entries.findIndex(([other]) => other === name) < at);
  if (twice) throw invalidRequest(`${shorten(twice[0], 100)} is given twice. Keep one.`);
  return Object.fromEntries(entries);
}

export function describeSettings(agent: AgentSettings): string {
  const rows = agent.settingFields.map((field) => [
    field.name,
    cell(agent.settings[field.name]),
    field.mine !== null ? 'you' : field.everyone !== null ? 'an admin' : '-',
    cell(field.default),
    field.perUser ? 'each user' : 'admins',
    typeof field.schema.description === 'string' ? field.schema.description : '',
  ]);
  const heading = ['SETTING', 'VALUE', 'SET BY', 'DEFAULT', 'WHO MAY SET', 'ABOUT'];
  const listing = rows.length > 0 ? table(heading, rows) : `${agent.id} declares no settings.`;
  return [listing, ...describeNotices(agent)].join('\n');
}

/** One line, with the values that someone has set. Empty if the agent declares no settings. */
export function describeValues({ id, settings, settingFields }: AgentSettings): string {
  if (settingFields.length === 0) return '';
  const changed = settingFields.filter(({ mine, everyone }) => (mine ?? everyone) !== null);
  const values = changed.map(({ name }) => `${name}=${cell(settings[name])}`).join(', ');
  return `${values || 'the defaults'} (\`longwatch agents settings ${id}\` lists all)`;
}

export function describeNotices({ id, settingNotices }: AgentSettings): string[] {
  return settingNotices.map(({ name, whose, value, message }) => {
    const reset = command(`agents set ${id} --unset ${name}${whose === 'mine' ? ' --mine' : ''}`);
    return `${paint('yellow', 'Notice:')} ${visible(`${message} The stored value is ${cell(value)}.`)} To reset it: ${reset}`;
  });
}

async function listChanges(id: string, flags: PageFlags): Promise<void> {
  const page = await new Api(flags).page('/agents/:id/setting-changes', flags, { params: { id } });
  const rows = page.items.map(({ at, by, whose, name, before, after }) => [
    utcTime(at),
    by ?? 'a deleted user',
    whose === 'mine' ? 'you' : 'everyone',
    name,
    cell(before),
    cell(after),
  ]);
  reportTable(flags, page, ['WHEN', 'BY', 'FOR', 'SETTING', 'BEFORE', 'AFTER'], rows, 'No setting has been changed.');
}
