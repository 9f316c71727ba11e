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
  return message.replace(SETTING, (name, _group, at: number) => {
    const words = SETTINGS[name] ?? name;
    return /('s|the|daily|a) $/.test(message.slice(0, at)) ? words.replace(/^the /, '') : words;
  });
}

/** The fields that a form labels differently from their names. */
const FIELDS = new Map(
  Object.entries({
    ...SETTINGS,
    id: 'the user id',
    url: 'the URL',
    every: 'the interval',
    cron: 'the cron expression',
    until: 'the time to come back',
    content: 'the text',
  }),
);

/** Turns `dailyBudget.maxCostUsd: must be above 0` into `the cost limit must be above 0`. */
export function withoutFieldPaths(message: string, labels = FIELDS): string {
  return message.replace(/(?<=^|; )([a-z][\w.]*): (?=(\w+))/g, (_, path: string, verb: string) => {
    const field = path.split('.').findLast((part) => !/^\d+$/.test(part)) ?? '';
    const label = labels.get(field) ?? `the ${field.replace(/(?<=[a-z])(?=[A-Z])|_/g, ' ').toLowerCase()}`;
    return /^(must|is|has|may|can|cannot|never)$/.test(verb) ? `${label} ` : `${label}: `;
  });
}

/** The same for the arguments of a tool, whose names mean what its author meant. */
export function withoutArgumentPaths(message: string): string {
  return withoutFieldPaths(message.replace(/^invalid arguments: /, ''), new Map());
}
