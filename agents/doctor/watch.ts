// What a doctor that runs by itself remembers, so that it repeats neither news nor a refused request.
import { z } from 'zod';
import type { AgentContext, Conclusion, ConclusionContext } from '../../core/hooks.js';
import type { OpeningContext } from '../../core/investigations/definitions.js';
import type { Report } from '../../core/investigations/receipts.js';
import { visit, VisitFailed } from './connection.js';
import { accessOf, factsOf } from './facts.js';
import type { Fault } from './fault.js';
import type { Settings } from './options.js';
import { isFound, standingOf, wasRefused } from './summary.js';
import { surveyDuring, type Survey } from './survey.js';

/** They become a fact, which has a size limit. */
const MOST_REFUSALS = 200;

const timesSchema = z.record(z.string(), z.number()).default({});
const stateSchema = z.object({ told: timesSchema, refused: timesSchema });

async function recall(ctx: AgentContext, { remindAfter }: Settings) {
  const { told, refused } = stateSchema.safeParse(await ctx.loadState()).data ?? { told: {}, refused: {} };
  const recent = (times: Record<string, number>) =>
    new Map(Object.entries(times).filter(([, at]) => Date.now() - at < remindAfter));
  return { outstanding: Object.keys(told), told: recent(told), refused: recent(refused) };
}

function newsOf({ name }: Fault, survey: Survey | undefined): string[] {
  const found = survey?.found.map(({ key }) => `${name}: ${key}`) ?? [];
  return survey?.unchecked === null ? found : [...found, `${name}: unchecked`];
}

/** Whether there is something to tell, or something that was told has ended. It takes one connection. */
export async function hasWork(ctx: AgentContext, faults: Fault[], settings: Settings): Promise<boolean> {
  const { told, outstanding } = await recall(ctx, settings);
  const news = await visit(settings, async (open) => {
    await open.transaction('read only', async () => {});
    const keys = [];
    for (const fault of faults)
      keys.push(...newsOf(fault, await surveyDuring(open, fault, settings).catch(() => undefined)));
    return keys;
  }).catch((error: unknown) => [error instanceof VisitFailed && error.isFull ? 'full' : 'failed']);
  return news.some((key) => !told.has(key)) || outstanding.some((key) => !news.includes(key));
}

/** A job with a prompt was started by a person, who is asked afresh. */
export async function given(ctx: OpeningContext, settings: Settings) {
  const refused = ctx.prompt === null ? [...(await recall(ctx, settings)).refused.keys()] : [];
  return refused.length > 0 ? { refused } : {};
}

export async function conclude(ctx: ConclusionContext, faults: Fault[], settings: Settings): Promise<Conclusion> {
  const report = ctx.output as Report;
  const { told, refused, outstanding } = await recall(ctx, settings);
  const now = Date.now();
  const { seen, remaining } = newsIn(report, faults);
  for (const fault of faults.filter((each) => wasRefused(each, report))) {
    const { diagnosis, later } = factsOf(fault, report.facts);
    for (const { key, targets } of (later ?? diagnosis)?.found ?? []) if (targets.length > 0) refused.set(key, now);
  }

  const hasActed = faults.some((fault) => factsOf(fault, report.facts).treatment);
  const hasRecovered = seen.length === 0 && outstanding.length > 0;
  const [title = '', ...body] = report.summary.split('\n');
  const isNews = hasActed || hasRecovered || seen.some((key) => !told.has(key));
  return {
    notifications: isNews ? [{ title, body: body.join('\n') }] : [],
    state: {
      told: Object.fromEntries(remaining.map((key) => [key, told.get(key) ?? now])),
      refused: Object.fromEntries([...refused].slice(-MOST_REFUSALS)),
    },
  };
}

function newsIn(report: Report, faults: Fault[]): { seen: string[]; remaining: string[] } {
  const status = accessOf(report.facts)?.status ?? 'failed';
  if (status !== 'open') return { seen: [status], remaining: [status] };
  const each = faults.map((fault) => {
    if (standingOf(fault, report) === 'rejected') return { seen: [], remaining: [] };
    const { diagnosis, later } = factsOf(fault, report.facts);
    const seen = newsOf(fault, diagnosis);
    const still = isFound(fault, report) && later?.looked ? newsOf(fault, later) : seen;
    return { seen, remaining: seen.filter((key) => still.includes(key)) };
  });
  return { seen: each.flatMap(({ seen }) => seen), remaining: each.flatMap(({ remaining }) => remaining) };
}
