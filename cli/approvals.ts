import type { Command } from 'commander';
import type { Approval } from '../core/approvals.js';
import { LongwatchError, messageOf } from '../core/errors.js';
import { isRecord } from '../core/json.js';
import type { Page } from '../core/pages.js';
import { Api, approvalPath } from './api.js';
import { answerTo, askAtTerminal, isInteractive, readValue } from './ask.js';
import { moreAfter, paged } from './flags.js';
import { sendAndReport, withId } from './interventions.js';
import { command, print, report, type Flags } from './output.js';
import { viewApproval } from './views.js';

interface AnswerFlags extends Flags {
  note?: string;
  hash?: string;
  args?: string;
  set?: string[];
}

export function addApprovalCommands(program: Command): void {
  paged(program.command('approvals'))
    .description('list what is waiting for you')
    .option('--status <status>', 'pending, approved, denied, expired, cancelled or all', 'pending')
    .option('--job <job>', "only this job's")
    .action(listApprovals);

  withId(program.command('approve'))
    .description('approve a call; with no id, go through what is waiting')
    .argument('[approval]')
    .option('--set <field=value>', 'edit one argument; may be repeated', (pair: string, pairs?: string[]) => [
      ...(pairs ?? []),
      pair,
    ])
    .option('--args <json>', 'edit arguments, as a JSON object')
    .option('--hash <argsHash>', 'approve only if this is the call that you read')
    .option('--note <text>', 'for the record')
    .action((id: string | undefined, flags: AnswerFlags) =>
      id === undefined ? goThrough(flags) : answer(id, 'approve', flags),
    );

  withId(program.command('deny'))
    .description('deny a call')
    .argument('<approval>')
    .option('--note <text>', 'tell the model why')
    .action((id: string, flags: AnswerFlags) => answer(id, 'deny', flags));
}

async function listApprovals(
  flags: Flags & { status: string; job?: string; limit?: string; cursor?: string },
): Promise<void> {
  const { job, limit, cursor } = flags;
  const status = flags.status.toLowerCase();
  const page = await new Api(flags).get<Page<Approval>>('/approvals', {
    status: status === 'all' ? undefined : status,
    job,
    limit,
    cursor,
  });
  report(flags, page, () => {
    if (page.items.length === 0) return status === 'pending' ? 'Nothing is waiting for you.' : 'No approvals.';
    const hint =
      status === 'pending' ? `\n\nAnswer with ${command('approve <id>')} or ${command('deny <id> --note "why"')}` : '';
    return page.items.map(viewApproval).join('\n\n') + hint + moreAfter(page.next);
  });
}

async function answer(id: string, decision: 'approve' | 'deny', flags: AnswerFlags): Promise<void> {
  const approval = await new Api(flags).get<Approval>(approvalPath(id));
  const intervention = {
    ...answerTo(approval, decision),
    note: flags.note,
    args: editOf(approval, flags),
    ...(flags.hash !== undefined && { argsHash: flags.hash }),
  };
  const done = `${decision === 'approve' ? 'Approved' : 'Denied'}. See what follows with ${command(`watch ${approval.jobId}`)}`;
  await sendAndReport(flags, approval.jobId, intervention, done);
}

function editOf(approval: Approval, { args, set = [] }: AnswerFlags): Record<string, unknown> | undefined {
  if (args === undefined && set.length === 0) return undefined;
  let edit: unknown;
  try {
    edit = JSON.parse(args ?? '{}');
  } catch (error) {
    throw new LongwatchError(
      'invalid_json',
      `--args is not valid JSON (${messageOf(error)}). Write it like '{"amount": 20}'.`,
    );
  }
  if (!isRecord(edit))
    throw new LongwatchError('invalid_request', `--args must be an object. Write it like '{"amount": 20}'.`);
  const pairs = set.map((pair): [string, unknown] => {
    const [, field, text] = /^([^=]+)=(.*)$/s.exec(pair) ?? [];
    if (field === undefined || text === undefined)
      throw new LongwatchError('invalid_request', '--set needs a field and a value. Write it like amount=20.');
    return [field, readValue(text, approval.args?.[field])];
  });
  return { ...edit, ...Object.fromEntries(pairs) };
}

async function goThrough(flags: AnswerFlags): Promise<void> {
  if (!isInteractive(flags) || (flags.args ?? flags.set ?? flags.hash ?? flags.note) !== undefined) {
    throw new LongwatchError('invalid_request', 'say which approval. `longwatch approvals` lists their ids.');
  }
  const api = new Api(flags);
  const items = await api.getAll<Approval>('/approvals', { status: 'pending' });
  if (items.length === 0) print('Nothing is waiting for you.');
  for (const { id } of items.toReversed()) {
    // While one was being read, the next may have been answered elsewhere.
    const approval = await api.get<Approval>(approvalPath(id));
    if (approval.status === 'pending') await askAtTerminal(api, approval);
  }
}
