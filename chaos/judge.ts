// Reads only the ledger. What it knows of Longwatch is what any client is told over HTTP.
import { ofType, ownerOf, type Answer, type Entry } from './ledger.js';

export const RULES = {
  repeated: 'No write is repeated without a person’s say',
  unapproved: 'No write runs unapproved, or with other arguments',
  misreported: 'The model is told the truth about each call',
  lost_approval: 'No acknowledged approval is lost',
  lost_intervention: 'No acknowledged intervention is lost',
  lost_event: 'Each event is handled, or visibly set aside',
  stuck: 'No job or schedule is stuck',
};
export type Rule = keyof typeof RULES;

export interface Violation {
  rule: Rule;
  what: string;
}

function groupBy<T>(items: T[], keyOf: (item: T) => string): (key: string) => T[] {
  const groups = new Map<string, T[]>();
  for (const item of items) groups.set(keyOf(item), [...(groups.get(keyOf(item)) ?? []), item]);
  return (key) => groups.get(key) ?? [];
}

function index(entries: Entry[]) {
  const lines = new Map(entries.map((entry, line) => [entry, line]));
  const lineOf = (entry: Entry) => lines.get(entry) ?? -1;
  const outcomes = new Map(ofType(entries, 'outcome').map((entry) => [entry.id, entry]));
  const commands = ofType(entries, 'sent').map((sent) => {
    const last = outcomes.get(sent.id);
    const { outcome = 'pending', code } = last ?? {};
    const [isApplied, isPending] = [outcome === 'applied', outcome === 'pending'];
    const isRefused = !isApplied && !isPending;
    const [sentAt, judgedAt] = [lineOf(sent), last ? lineOf(last) : Infinity];
    return { ...sent.command, id: sent.id, job: sent.job, code, isApplied, isPending, isRefused, sentAt, judgedAt };
  });
  const answers = commands.filter((each): each is Extract<typeof each, Answer> => each.kind === 'answer');
  const [commandsTo, answersOn] = [groupBy(commands, ({ job }) => job), groupBy(answers, ({ op }) => op)];
  const effects = new Set(ofType(entries, 'effect').map(({ op }) => op));
  const retried = new Set(ofType(entries, 'retried').map(({ job }) => job));
  return {
    entries,
    lineOf,
    commands,
    answers,
    commandsTo,
    answersOn,
    effects,
    retried,
    runsOf: groupBy(ofType(entries, 'began'), ({ op }) => op),
    ends: new Map(ofType(entries, 'ended').map((entry) => [entry.job, entry])),
    wasCancelled: (job: string) => commandsTo(job).some(({ kind, isApplied }) => kind === 'cancel' && isApplied),
    /** A person was told that it may have run, and chose to leave it. */
    wasLeft: (op: string) => answersOn(op).some(({ to, approves }) => to === 'unknown_outcome' && !approves),
  };
}
type Facts = ReturnType<typeof index>;
type Findings = Generator<[Rule, string]>;

/** A write is judged as it starts, which is stricter than by its effect: a start that was cut short counts too. */
function* judgeRuns({ entries, lineOf, answersOn, runsOf }: Facts): Findings {
  for (const run of ofType(entries, 'began')) {
    const { op, amount } = run;
    const nth = runsOf(op).indexOf(run) + 1;
    if (run.effect === 'idempotent') {
      if (run.key !== runsOf(op)[0]?.key) yield ['repeated', `${op} ran again under another idempotency key`];
      continue;
    }
    const yeses = answersOn(op).filter((each) => each.approves && !each.isRefused && each.sentAt < lineOf(run));
    const allowed = 1 + yeses.filter(({ to }) => to === 'unknown_outcome').length;
    if (nth > allowed) yield ['repeated', `${op} started ${nth} times, and a person had allowed ${allowed}`];

    if (!run.gated) continue;
    const approval = yeses.find(({ to }) => to === 'tool_call');
    if (!approval) yield ['unapproved', `${op} started with no approval`];
    else if (approval.amount !== amount)
      yield ['unapproved', `${op} ran with the amount ${amount}, and ${approval.amount} was approved`];
  }
}

function* judgeResults({ entries, effects, runsOf }: Facts): Findings {
  for (const { op, result } of ofType(entries, 'told')) {
    if (result === 'done' && !effects.has(op)) yield ['misreported', `${op} had no effect, and was reported as done`];
    if (result === 'not_run' && runsOf(op).length > 0)
      yield ['misreported', `${op} started, and was reported as not run`];
  }
}

function* judgeAnswers({ answers, effects, retried, wasCancelled, wasLeft }: Facts): Findings {
  for (const { id, job, op, approves, code, isApplied, isPending, isRefused } of answers) {
    if (isPending) yield ['lost_approval', `${id}, about ${op}, never got an outcome`];
    if (wasCancelled(job)) continue;
    // A job that fails withdraws what it was asking.
    if (isRefused && !retried.has(job)) yield ['lost_approval', `${id}, about ${op}, was refused: ${code}`];
    if (isApplied && approves && !effects.has(op) && !wasLeft(op))
      yield ['lost_approval', `${op} was approved, and had no effect`];
  }
}

function* judgeInterventions(facts: Facts): Findings {
  const heard = groupBy(ofType(facts.entries, 'heard'), ({ message }) => message);
  for (const command of facts.commands) {
    const { id, job, kind, code } = command;
    if (kind === 'answer') continue;
    const lost = (what: string): [Rule, string] => ['lost_intervention', `the ${kind} ${id} ${what}`];
    if (command.isPending) yield lost('never got an outcome');
    if (command.isRefused && code !== 'finished') yield lost(`was refused: ${code}`);
    if (command.isRefused && heard(id).length > 0) yield lost('was refused, and yet reached the model');
    if (heard(id).some(({ times }) => times > 1)) yield lost('is in the transcript more than once');

    const end = facts.ends.get(job);
    if (!command.isApplied || !end) continue;
    const isUnread = (kind === 'message' || kind === 'interrupt') && heard(id).length === 0;
    if (isUnread && !facts.wasCancelled(job)) yield lost('never reached the model');
    if (kind === 'cancel' && end.status !== 'cancelled') yield lost(`was applied, and ${job} is ${end.status}`);
    if (kind === 'pause') for (const op of ranInPause(facts, command)) yield lost(`did not hold ${op} back`);
    if (command.kind === 'budget') {
      const isLast = facts.commandsTo(job).findLast((each) => each.kind === kind && each.isApplied) === command;
      // A retry widens a budget to the agent's own.
      const isWidened = facts.retried.has(job) && (end.maxTurns ?? 0) > command.maxTurns;
      if (isLast && end.maxTurns !== command.maxTurns && !isWidened) yield lost(`left maxTurns at ${end.maxTurns}`);
    }
  }
}

/** Only a call that was approved once the pause held is sure not to have been under way. */
function ranInPause({ commandsTo, runsOf, lineOf }: Facts, pause: Facts['commands'][number]): string[] {
  const later = commandsTo(pause.job).filter(({ sentAt }) => sentAt > pause.judgedAt);
  const resumedAt = later.find(({ kind }) => kind === 'resume')?.sentAt ?? Infinity;
  return later
    .flatMap((each) => (each.kind === 'answer' && each.to === 'tool_call' ? [each.op] : []))
    .filter((op) => runsOf(op).some((run) => lineOf(run) < resumedAt));
}

/** Handling an event is one write, so an event that is handled twice breaks the rule on repeats. */
function* judgeEvents({ entries, effects, wasLeft }: Facts): Findings {
  const ends = new Map(ofType(entries, 'event_ended').map((entry) => [entry.event, entry]));
  for (const { event } of ofType(entries, 'event')) {
    const [end, op] = [ends.get(event), `${event}.0`];
    if (!end) yield ['lost_event', `${event} is neither done nor set aside`];
    else if (end.status === 'set_aside' && !end.reason) yield ['lost_event', `${event} was set aside with no reason`];
    else if (end.status === 'done' && !effects.has(op) && !wasLeft(op))
      yield ['lost_event', `${event} is done, and was never handled`];
  }
}

function* judgeEndings({ entries, ends, wasCancelled }: Facts): Findings {
  for (const { job } of ofType(entries, 'job')) {
    const end = ends.get(job);
    if (!end) yield ['stuck', `${job} never ended`];
    else if (end.status !== 'completed' && !(end.status === 'cancelled' && wasCancelled(job)))
      yield ['stuck', `${job} ended as ${end.status} (${end.code}), which nobody asked for`];
  }
  for (const { id, agent, status } of ofType(entries, 'left')) yield ['stuck', `${id} of ${agent} is still ${status}`];
  for (const { message } of ofType(entries, 'error')) yield ['stuck', message];
  for (const user of awaitingSchedule(entries)) yield ['stuck', `${user} had no scheduled pass after the last fault`];
}

/** The users for whom the scheduled agent has not acted since the faults stopped. */
export function awaitingSchedule(entries: Entry[]): string[] {
  const [calm] = ofType(entries, 'calm');
  if (!calm) return [];
  const acted = new Set(ofType(entries.slice(entries.indexOf(calm)), 'effect').map(({ op }) => ownerOf(op)));
  return calm.scheduledFor.filter((user) => !acted.has(`tick-${user}`));
}

export function judge(entries: Entry[]): Violation[] {
  const facts = index(entries);
  return [judgeRuns, judgeResults, judgeAnswers, judgeInterventions, judgeEvents, judgeEndings]
    .flatMap((rule) => [...rule(facts)])
    .map(([rule, what]) => ({ rule, what }));
}
