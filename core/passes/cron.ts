// Reads five-field cron expressions. Croner works out the times; this file rewrites the forms that it does not take.
import { Cron, type CronOptions } from 'croner';
import { counted, shorten } from '../kernel/base/text.js';

interface Field {
  label: string;
  min: number;
  max: number;
  /** The names of its values, from `min` on. */
  names?: string[];
  /** What to write in it, for an error message. */
  allowed: string;
}

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const WEEKDAYS = 'sunday monday tuesday wednesday thursday friday saturday'.split(' ');

const FIELDS: Field[] = [
  { label: 'minute', min: 0, max: 59, allowed: '0 to 59' },
  { label: 'hour', min: 0, max: 23, allowed: '0 to 23' },
  { label: 'day of the month', min: 1, max: 31, allowed: '1 to 31, or L for the last' },
  { label: 'month', min: 1, max: 12, names: MONTHS, allowed: '1 to 12, or JAN to DEC' },
  { label: 'day of the week', min: 0, max: 6, names: WEEKDAYS, allowed: '0 to 7 (both are Sunday), or SUN to SAT' },
];

const OPTIONS: CronOptions = {
  // Takes `0/8` as "from 0, every 8".
  sloppyRanges: true,
  // A list of times such as `30 1,13 * * *` then runs each once on the day of a clock change, as a single time does.
  fixedTimeRule: 'no-wildcard',
};

/** For an expression that `findCronProblem` has passed. */
export function openCron(expression: string, timeZone: string): Cron {
  const pattern = splitFields(expression).map((text, at) => rewriteField(text, FIELDS[at]));
  // Croner is several times faster with an offset than with a zone's name.
  return new Cron(pattern.join(' '), {
    ...OPTIONS,
    ...(timeZone === 'UTC' ? { utcOffset: 0 } : { timezone: timeZone }),
  });
}

/** The clock times that an expression names, as minutes since midnight, and a test of the day since 1970. */
export function splitCron(expression: string): { times: number[]; hasDay(day: number): boolean } {
  const cron = openCron(expression, 'UTC');
  const first = cron.nextRun(new Date(0)) ?? new Date(0);
  const [firstDay, firstHour, firstMinute] = [
    Math.floor(+first / 86_400_000),
    first.getUTCHours(),
    first.getUTCMinutes(),
  ];
  const has = (day: number, hour: number, minute: number) =>
    cron.match(new Date(Date.UTC(1970, 0, 1 + day, hour, minute)));
  const hours = [...Array(24).keys()].filter((hour) => has(firstDay, hour, firstMinute));
  const minutes = [...Array(60).keys()].filter((minute) => has(firstDay, firstHour, minute));
  return {
    times: hours.flatMap((hour) => minutes.map((minute) => hour * 60 + minute)),
    hasDay: (day) => has(day, firstHour, firstMinute),
  };
}

/** Why the expression cannot be used, worded to follow the name of the setting. Undefined if it can be. */
export function findCronProblem(expression: string): string | undefined {
  const texts = splitFields(expression);
  const [first = ''] = texts;
  if (first.startsWith('@')) return findNicknameProblem(texts.join(' '));
  if (/^(CRON_)?TZ=/i.test(first)) return "must not name a time zone, because it runs in each user's own";
  if (texts.length !== FIELDS.length) return describeFieldCount(texts.length);

  for (const [at, field] of FIELDS.entries()) {
    const problem = findFieldProblem(texts[at] ?? '', field);
    if (problem) return problem;
  }
  if (openCron(expression, 'UTC').nextRun() !== null) return undefined;
  const [day, month, weekday] = texts.slice(2).map((text) => shorten(text, 40));
  if (weekday?.startsWith('+'))
    return `never comes due, because day ${day} of month ${month} is never ${weekday.slice(1)}`;
  return `never comes due, because month ${month} has no day ${day}. For the last day of a month, write L`;
}

/** A space beside a comma, as in `MON, WED`, does not start a new field. */
function splitFields(expression: string): string[] {
  return expression.replace(/\s+/g, ' ').replace(/ ?, ?/g, ',').split(' ').filter(Boolean);
}

function findNicknameProblem(nickname: string): string | undefined {
  if (/^@(hourly|daily|midnight|weekly|monthly|yearly|annually)$/i.test(nickname)) return undefined;
  return `'${shorten(nickname, 40)}' is not one of @hourly, @daily, @weekly, @monthly and @yearly. For an interval, write { every: '15m' }`;
}

/** Six fields are refused because tools disagree on them: some put seconds first, and others a year last. */
function describeFieldCount(count: number): string {
  const rule = `has ${counted(count, 'field')}, but must be a five-field cron expression such as '0 7 * * 1-5' (minute, hour, day of the month, month, day of the week)`;
  if (count <= FIELDS.length) return rule;
  return `${rule}. Leave out any seconds at the start, and any year or command at the end. For less than a minute, write { every: '30s' }`;
}

function findFieldProblem(text: string, field: Field): string | undefined {
  const alone = FIELDS.map((each) => (each === field ? rewriteField(text, field) : '*')).join(' ');
  // Croner would read a pattern with a colon in it as a date.
  if (!text.includes(':') && Cron.validate(alone, OPTIONS).valid) return undefined;

  const found = `the ${field.label} '${shorten(text, 40)}'`;
  const size = field.max - field.min + 1;
  const steps = [...text.matchAll(/\/(\d+)/g)].map(([, step]) => Number(step));
  return steps.some((step) => step < 1 || step > size)
    ? `${found} must have a step from 1 to ${size}. For a longer interval, write one such as { every: '90m' }`
    : `${found} is not valid. Write ${field.allowed}, as one value, a list (1,3), a range (1-5) or a step (*/2)`;
}

function rewriteField(text: string, field: Field | undefined): string {
  if (!field) return text;
  // Monday and TUES become MON and TUE.
  const abbreviated = text.replace(/[a-z]{4,}/gi, (word) =>
    valueOfName(word, field) === undefined ? word : word.slice(0, 3),
  );
  return abbreviated.replace(
    /(?<=^\+?|,)(\w+)-(\w+)(?:\/(\d+))?(?=,|$)/g,
    (range, from: string, to: string, step: string | undefined) =>
      listWrappingRange(valueOf(from, field), valueOf(to, field), Number(step ?? 1), field)?.join(',') ?? range,
  );
}

/** The values of a range that passes the end of its field: hours 22-2 are 22, 23, 0, 1 and 2. Undefined for any other. */
function listWrappingRange(from: number, to: number, step: number, { min, max, names }: Field): number[] | undefined {
  const size = max - min + 1;
  const highest = names === WEEKDAYS ? 7 : max;
  if (!(min <= to && to < from && from <= highest && step >= 1 && step <= size)) return undefined;
  const length = Math.floor((to + size - from) / step) + 1;
  return Array.from({ length }, (_, at) => min + ((from - min + at * step) % size));
}

/** NaN if the text is neither a number nor a name. */
function valueOf(text: string, field: Field): number {
  return /^\d+$/.test(text) ? Number(text) : (valueOfName(text, field) ?? NaN);
}

function valueOfName(word: string, { names = [], min }: Field): number | undefined {
  const at = names.findIndex((name) => word.length >= 3 && name.startsWith(word.toLowerCase()));
  return at < 0 ? undefined : min + at;
}
