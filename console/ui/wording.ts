// The API names settings and fields as programs know them. These functions put the names in words.

const SETTINGS: Record<string, string> = {
  maxTurns: 'the turn limit',
  maxTokens: 'the token limit',
  maxCostUsd: 'the cost limit',
  maxWorkTime: 'the working time limit',
  dailyBudget: 'the daily cap',
  hasWork: 'the check for work',
};
// A name after a dot or in backticks is part of a path in the config, which its reader needs as it is.
const SETTING = new RegExp(`(?<![.\`\\w])(${Object.keys(SETTINGS).join('|')})\\b`, 'g');

export function withoutSettingNames(message: string): string {
  return message.replace(SETTING, (name) => SETTINGS[name] ?? name);
}

/** The fields that a form labels differently from their names. */
const FIELDS = new Map(
  Object.entries({
    ...SETTINGS,
    id: 'the name',
    url: 'the URL',
    every: 'the interval',
    cron: 'the cron expression',
    until: 'the time to come back',
    content: 'the text',
  }),
);

/** Turns `dailyBudget.maxCostUsd: must be above 0` into `the cost limit must be above 0`. */
export function withoutFieldPaths(message: string): string {
  return message.replace(/^invalid arguments: /, '').replace(/(?<=^|; )([a-z][\w.]*): (?=(\w+))/g, (_, path, verb) => {
    const field =
      String(path)
        .split('.')
        .findLast((part) => !/^\d+$/.test(part)) ?? '';
    const words = field.replace(/(?<=[a-z])(?=[A-Z])|_/g, ' ').toLowerCase();
    const label = FIELDS.get(field) ?? `the ${words}`;
    return /^(must|is|has|may|can|cannot)$/.test(String(verb)) ? `${label} ` : `${label}: `;
  });
}
