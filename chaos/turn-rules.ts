// The rules on a job's turns. They cover the jobs that users start, and not passes or sub-agents.
import { groupBy, type LedgerIndex } from './ledger-index.js';
import { ofType } from './ledger.js';
import type { Findings } from './violations.js';

export function* checkTurns(index: LedgerIndex): Findings {
  yield* checkRepeats(index);
  yield* checkLogs(index);
  yield* checkSteering(index);
}

/**
 * A turn is committed once the model is asked for the next. If the worker that asked then ends, no worker may ask for
 * the committed turn again. Only one that was frozen just before its model call can be that late.
 */
function* checkRepeats({ entries, jobs, lineOf, asksOf }: LedgerIndex): Findings {
  const linesBy = (type: 'worker_frozen' | 'worker_ending') => {
    const of = groupBy(ofType(entries, type), ({ worker }) => String(worker));
    return (worker: number) => of(String(worker)).map(lineOf);
  };
  const [freezes, endings] = [linesBy('worker_frozen'), linesBy('worker_ending')];
  for (const job of jobs.keys()) {
    const firstAsk = (turn: number) => asksOf(job).find((ask) => ask.turn === turn);
    for (const ask of asksOf(job)) {
      const [at, previous, next] = [lineOf(ask), firstAsk(ask.turn - 1), firstAsk(ask.turn + 1)];
      if (!next || lineOf(next) > at || !endings(next.worker).some((line) => line < at)) continue;
      if (freezes(ask.worker).some((line) => line > (previous ? lineOf(previous) : -1) && line < at)) continue;
      yield ['repeated_turn', `${job} took turn ${ask.turn} again, after turn ${next.turn} had begun`];
    }
  }
}

function* checkLogs({ entries }: LedgerIndex): Findings {
  for (const { job, callsPerTurn, turns, calls, results } of ofType(entries, 'logged')) {
    // A turn has an entry for each of its calls. After the script's last turn, each has one for its answer.
    const expected = Array.from({ length: Math.max(0, ...turns) }, (_, at) =>
      Array<number>(callsPerTurn[at] ?? 1).fill(at + 1),
    ).flat();
    if (String(turns) !== String(expected))
      yield ['wrong_log', `${job} has the turns ${turns.join(' ')} in its log, and not ${expected.join(' ')}`];
    const resultsOf = groupBy(results, (id) => id);
    for (const id of calls)
      if (resultsOf(id).length !== 1) yield ['wrong_log', `${job} has ${resultsOf(id).length} results for ${id}`];
    for (const id of results)
      if (!calls.includes(id)) yield ['wrong_log', `${job} has a result for ${id}, which it did not call`];
  }
}

/** One turn may have been about to begin as an intervention was applied. The next must not ignore it. */
function* checkSteering({ entries, commands, commandsTo, retriesOf, lineOf, asksOf }: LedgerIndex): Findings {
  const heard = groupBy(ofType(entries, 'heard'), ({ message }) => message);
  for (const command of commands) {
    const { id, job, kind, isApplied, sentAt, outcomeAt } = command;
    if (!isApplied || kind === 'answer' || kind === 'resume') continue;
    const nextSent = (next: string) =>
      commandsTo(job).find((each) => each.kind === next && each.sentAt > sentAt)?.sentAt ?? Infinity;
    const until = {
      cancel: Infinity,
      pause: nextSent('resume'),
      // A retry widens a budget to the agent's own.
      budget: Math.min(nextSent('budget'), ...retriesOf(job).map(lineOf)),
      message: Math.min(...heard(id).map(lineOf)),
      interrupt: Math.min(...heard(id).map(lineOf)),
    }[kind];
    const turnsBefore = (line: number) =>
      Math.max(0, ...asksOf(job).flatMap((ask) => (lineOf(ask) < line ? ask.turn : [])));
    const allowed = Math.max(turnsBefore(outcomeAt) + 1, command.kind === 'budget' ? command.maxTurns : 0);
    if (turnsBefore(until) > allowed)
      yield [
        'lost_intervention',
        `the ${kind} ${id} was applied by turn ${turnsBefore(outcomeAt)}, and ignored until turn ${turnsBefore(until)}`,
      ];
  }
}
