import type { Command } from 'commander';
import { invalidRequest } from '../../core/kernel/base/errors.js';
import type { Case, CaseDecision, CaseQuery, CaseRecord, WholeCase } from '../../core/maintenance/cases/contracts.js';
import { shorten, visible } from '../../core/kernel/base/text.js';
import { isInForce } from '../../core/releases/standing.js';
import { Api } from '../kernel/base/api.js';
import { addCommand, paged, type PageFlags } from '../kernel/base/flags.js';
import { command, moreHint, paint, quoted, report, table, type Flags } from '../kernel/base/output.js';
import { utcTime } from '../kernel/jobs/views.js';
import { formatStanding } from '../releases/views.js';

interface ListFlags extends PageFlags, Pick<CaseQuery, 'agent' | 'kind' | 'status' | 'readiness'> {
  all?: boolean;
}

interface DecisionFlags extends Flags {
  reason?: string;
  id?: string;
}

interface SelectFlags extends DecisionFlags {
  adopt?: string;
  expect?: string;
}

export function addCaseCommands(program: Command): void {
  const cases = addCommand(program, 'cases', 'see what keeps going wrong for your agents, and decide on it');
  paged(cases.command('list', { isDefault: true }))
    .description('list your frontier: live cases, in the order in which they would be repaired')
    .option('--agent <agent>', 'filter by agent')
    .option('--all', 'include closed cases, and list newest first. The filters below imply --all')
    .option('--status <status>', 'filter by status: open, deferred, selected, in_progress, resolved or cancelled')
    .option('--readiness <readiness>', 'filter by readiness: gathering, ready or needs_evidence')
    .option('--kind <kind>', 'filter by kind, such as denial, tool_error or report')
    .action(list);
  addCommand(cases, 'show <case>', 'show a case with its evidence and history').action(show);

  const deciding = (usage: string, description: string) =>
    addCommand(cases, usage, description)
      .option('--reason <text>', 'the reason to record')
      .option('--id <id>', 'an idempotency key: a repeat is applied only once');
  deciding('select <case>', 'have a case repaired first')
    .option('--adopt <revision>', 'a staged orientation to adopt with it')
    .option('--expect <revision>', "with --adopt: the scope's head as you saw it, or none (default none)")
    .action(select);
  deciding('defer <case> <until>', 'set a case aside for a duration such as 2d, or until an ISO 8601 time').action(
    (id: string, until: string, flags: DecisionFlags) => decide(flags, { decision: 'defer', case: id, until }),
  );
  deciding('abandon <case>', 'cancel a case, and any attempt to repair it').action((id: string, flags: DecisionFlags) =>
    decide(flags, { decision: 'abandon', case: id }),
  );
  deciding('quiet <agent>', "leave all of an agent's cases alone until they get new evidence").action(
    (agent: string, flags: DecisionFlags) => decide(flags, { decision: 'quiet', agent }),
  );
}

async function list(flags: ListFlags): Promise<void> {
  const api = new Api(flags);
  const { all, agent, kind, status, readiness, cursor, limit } = flags;
  if (all || kind || status || readiness || cursor) {
    const page = await api.page('/cases', flags, { query: { agent, kind, status, readiness } });
    return report(flags, page, page.items.length > 0 ? formatCases(page.items) + moreHint(page.next) : 'No cases.');
  }
  const frontier = await api.get('/frontier', { query: { agent, limit } });
  const rest = frontier.total - frontier.items.length;
  const more = rest > 0 ? `\nAnd ${rest} more: raise --limit, or page through them with --all.` : '';
  const empty = `No live cases. For closed ones: ${command('cases --all')}`;
  report(flags, frontier, frontier.total > 0 ? formatCases(frontier.items) + more : empty);
}

async function show(id: string, flags: Flags): Promise<void> {
  const found = await new Api(flags).get('/cases/:id', { params: { id } });
  report(flags, found, formatCase(found));
}

function select(id: string, flags: SelectFlags): Promise<void> {
  const { adopt, expect = 'none' } = flags;
  if (adopt === undefined && flags.expect !== undefined)
    throw invalidRequest('--expect goes with --adopt. Name the revision to adopt.');
  const expectedParent = expect === 'none' ? null : expect;
  const orientation = adopt === undefined ? undefined : { revision: adopt, expectedParent };
  return decide(flags, { decision: 'select', case: id, orientation });
}

async function decide(flags: DecisionFlags, decision: CaseDecision): Promise<void> {
  const { reason, id } = flags;
  const decided = await new Api(flags).post('/frontier/decisions', { body: { ...decision, reason, id } });
  const quiet = `Quiet. None of your cases for ${decided.record.agent} is ready until it gets new evidence or is selected.`;
  report(flags, decided, decided.case ? `${decided.case.id} is ${describeRecord(decided.record)}.` : quiet);
}

function describeRecord({ type, until, orientation }: CaseRecord): string {
  const deadline = type === 'deferred' && until ? ` until ${utcTime(until)}` : '';
  return `${type}${deadline}${orientation ? `, with ${orientation.revision} adopted` : ''}`;
}

function stateOf({ status, readiness, deferredUntil, closedAt, repair }: Case): string {
  if (repair && !isInForce(repair)) return repair.removal?.isRollback ? 'repair rolled back' : 'repair replaced';
  if (deferredUntil) return `deferred until ${utcTime(deferredUntil)}`;
  return closedAt || status !== 'open' ? status : readiness;
}

function seen({ impact: { occurrences, jobs } }: Case): string {
  return `${occurrences}× in ${jobs} ${jobs === 1 ? 'job' : 'jobs'}`;
}

function formatCases(cases: Case[]): string {
  const rows = cases.map((each) => {
    const cause = shorten(each.cause.replace(/\s+/g, ' '), 70);
    return [each.id, each.agent, stateOf(each), String(each.impact.score), seen(each), cause];
  });
  return table(['CASE', 'AGENT', 'STATE', 'IMPACT', 'SEEN', 'CAUSE'], rows);
}

function formatCase(found: WholeCase): string {
  const { id, agent, kind, cause, impact, missing, provenance, heldBy, repair, regressed } = found;
  const source = `from ${provenance.source}${provenance.jobId ? ` in ${provenance.jobId}` : ''}`;
  const evidence = found.evidence.flatMap(({ ref, at, text }) => [
    `  ${visible(ref)}  ${paint('dim', utcTime(at))}`,
    `    ${text === null ? 'Not found among your jobs.' : quoted(text)}`,
  ]);
  const history = found.history.map((record) => {
    const by = `by ${record.by}${record.jobId ? ` in ${record.jobId}` : ''}`;
    return `  ${paint('dim', utcTime(record.at))}  ${describeRecord(record)} ${by}${record.reason ? `: ${quoted(record.reason)}` : ''}`;
  });
  return [
    `${paint('bold', id)}  ${kind} of ${agent}  ${paint('bold', stateOf(found))}${heldBy ? ` in ${heldBy}` : ''}`,
    paint('dim', `impact ${impact.score}; seen ${seen(found)}, last at ${utcTime(impact.lastSeenAt)}; ${source}`),
    `    ${quoted(cause)}`,
    ...(missing.length > 0 ? [`Missing: ${visible(missing.join(', '))}`] : []),
    ...(regressed ? [`The release ${formatStanding(regressed)}`] : []),
    ...(repair ? [`Its repair ${formatStanding(repair)}`] : []),
    '',
    'Evidence',
    ...evidence,
    '',
    'History',
    ...history,
  ].join('\n');
}
