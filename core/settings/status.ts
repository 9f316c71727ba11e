// What a user is told about an agent's settings.
import type { JsonObject } from '../kernel/base/json.js';
import type { DeclaredSetting, Problems, SettingsStatus, Whose } from './contracts.js';
import { defaultsOf, findUndeclared } from './declared.js';

/** The values stored for everyone or for one user, and what a worker last found wrong with them. */
export interface CheckedValues {
  values: JsonObject;
  problems: Problems;
}

export function noticeText(name: string, whose: Whose, problem: string): string {
  const value = whose === 'mine' ? `Your value for ${name}` : `The value of ${name} for everyone`;
  return `${value} no longer fits, and is not used: ${problem}. Set another, or reset it.`;
}

export function settingsStatus(
  declared: DeclaredSetting[],
  stored: Partial<Record<Whose, CheckedValues>>,
): SettingsStatus {
  const split = (whose: Whose) => {
    const { values = {}, problems: found = {} } = stored[whose] ?? {};
    const problems = new Map(Object.entries({ ...found, ...findUndeclared(declared, values, whose) }));
    const used = Object.fromEntries(Object.entries(values).filter(([name]) => !problems.has(name)));
    const notices = [...problems].map(([name, problem]) => ({
      name,
      whose,
      value: values[name],
      message: noticeText(name, whose, problem),
    }));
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
