// What a user is told about an agent's settings.
import type { JsonObject } from '../kernel/base/json.js';
import type { DeclaredSetting, Problems, SettingNotice, SettingsStatus, Whose } from './contracts.js';
import { defaultsOf, findUndeclared } from './declared.js';

/** The values stored for everyone or for one user, and what a worker last found wrong with them. */
export interface CheckedValues {
  values: JsonObject;
  problems: Problems;
  /** The names of those that were stored while no worker could check them, until one has. */
  unchecked: string[];
  /** A worker began to check them and never finished. They may be what stopped it, so nothing parses them. */
  isStuck: boolean;
}

export function problemsOf({ values, problems, isStuck }: CheckedValues): Problems {
  if (!isStuck) return problems;
  const problem = 'a worker crashed or hung while it checked this value and those stored with it';
  return Object.fromEntries(Object.keys(values).map((name) => [name, problem]));
}

const valueNamed = (name: string, whose: Whose) =>
  whose === 'mine' ? `Your value for ${name}` : `The value of ${name} for everyone`;

export function noticeText(name: string, whose: Whose, problem: string): string {
  return `${valueNamed(name, whose)} no longer fits, and is not used: ${problem}. Set another, or reset it.`;
}

function uncheckedText(name: string, whose: Whose): string {
  return `${valueNamed(name, whose)} is not checked yet, because no worker answered. It is used only if it passes.`;
}

export function settingsStatus(
  declared: DeclaredSetting[],
  stored: Partial<Record<Whose, CheckedValues>>,
): SettingsStatus {
  const split = (whose: Whose): { used: JsonObject; notices: SettingNotice[] } => {
    const row = stored[whose];
    if (!row) return { used: {}, notices: [] };
    const { values, unchecked } = row;
    const problems = new Map(Object.entries({ ...problemsOf(row), ...findUndeclared(declared, values, whose) }));
    const used = Object.fromEntries(Object.entries(values).filter(([name]) => !problems.has(name)));
    const notices = [...new Set([...problems.keys(), ...unchecked])].map((name) => {
      const problem = problems.get(name);
      const message = problem === undefined ? uncheckedText(name, whose) : noticeText(name, whose, problem);
      return { name, whose, value: values[name], message };
    });
    return { used, notices };
  };
  const [defaults, everyone, mine] = [defaultsOf(declared), split('everyone'), split('mine')];
  return {
    settings: { ...defaults, ...everyone.used, ...mine.used },
    settingFields: declared.map((setting) => ({
      ...setting,
      default: defaults[setting.name] ?? null,
      everyone: everyone.used[setting.name] ?? null,
      mine: mine.used[setting.name] ?? null,
    })),
    settingNotices: [...everyone.notices, ...mine.notices],
  };
}
