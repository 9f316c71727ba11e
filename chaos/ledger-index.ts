import { ofType, type Answer, type Entry } from './ledger.js';

export function groupBy<T>(items: readonly T[], keyOf: (item: T) => string): (key: string) => T[] {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return (key) => groups.get(key) ?? [];
}

/** Indexes the ledger, so that no rule has to search it for each job or call. */
export function indexLedger(entries: readonly Entry[], isRunOver: boolean) {
  const lines = new Map(entries.map((entry, line) => [entry, line]));
  const lineOf = (entry: Entry) => lines.get(entry) ?? -1;
  const outcomes = new Map(ofType(entries, 'outcome').map((entry) => [entry.id, entry]));
  const commands = ofType(entries, 'sent').map((sent) => {
    const last = outcomes.get(sent.id);
    const { outcome = 'pending', code } = last ?? {};
    const [isApplied, isPending] = [outcome === 'applied', outcome === 'pending'];
    const isRefused = !isApplied && !isPending;
    const [sentAt, outcomeAt] = [lineOf(sent), last ? lineOf(last) : Infinity];
    return { ...sent.command, id: sent.id, job: sent.job, code, isApplied, isPending, isRefused, sentAt, outcomeAt };
  });
  const answers = commands.filter((each): each is Extract<typeof each, Answer> => each.kind === 'answer');
  const [commandsTo, answersOn] = [groupBy(commands, ({ job }) => job), groupBy(answers, ({ op }) => op)];
  const ends = new Map(ofType(entries, 'ended').map((entry) => [entry.job, entry]));
  return {
    entries,
    /** While the run goes on, something that has not happened yet is no violation. */
    isRunOver,
    lineOf,
    commands,
    answers,
    commandsTo,
    answersOn,
    ends,
    /** The last request to start each job. */
    jobs: new Map(ofType(entries, 'job').map((entry) => [entry.job, entry])),
    effects: new Set(ofType(entries, 'effect').map(({ op }) => op)),
    retriesOf: groupBy(ofType(entries, 'retried'), ({ job }) => job),
    asksOf: groupBy(ofType(entries, 'asked'), ({ job }) => job),
    runsOf: groupBy(ofType(entries, 'began'), ({ op }) => op),
    wasCancelled: (job: string) => commandsTo(job).some(({ kind, isApplied }) => kind === 'cancel' && isApplied),
    /** A person was told that the call may have run, and chose not to run it again. */
    wasRerunDenied: (op: string) => answersOn(op).some(({ to, approves }) => to === 'unknown_outcome' && !approves),
  };
}
export type LedgerIndex = ReturnType<typeof indexLedger>;
