import { randomUUID } from 'node:crypto';
import { Option, type Command } from 'commander';
import { invalidRequest, LongwatchError } from '../../core/kernel/base/errors.js';
import {
  describeScope,
  isWithdrawal,
  ORIENTATION_MODES,
  ORIENTATION_PLACEMENTS,
  type AdoptionReceipt,
  type GivenScope,
  type NewOrientation,
  type Orientation,
  type OrientationHead,
} from '../../core/orientation/orientation.js';
import { isOffer } from '../../core/orientation/offers.js';
import { shorten, visible } from '../../core/kernel/base/text.js';
import { Api } from '../kernel/base/api.js';
import { addCommand, paged, repeated, type PageFlags } from '../kernel/base/flags.js';
import { readPipedText } from '../kernel/base/input.js';
import { command, moreHint, paint, quoted, report, table } from '../kernel/base/output.js';
import { utcTime } from '../kernel/jobs/views.js';

interface OrientationFlags extends PageFlags, Pick<NewOrientation, 'mode' | 'placement'> {
  everyone?: boolean;
  user?: string;
  job?: boolean;
  source?: string[];
  parent?: string;
  operationId?: string;
  storedOnly?: boolean;
}

const REVISION_ID = /^ori_[0-9a-f]{20}$/;
const JOB_ID = /^job_[0-9a-f]{20}$/;

export function addOrientationCommands(program: Command): void {
  const orientation = addCommand(program, 'orientation', "add steering text beside an agent's instructions");
  const scoped = (name: string, description: string) =>
    addCommand(orientation, name, description)
      .argument('<target>', "a job's id, or an agent's id to steer its work for you")
      .addOption(new Option('--everyone', 'steer the agent for all its users').conflicts(['user', 'job']))
      .addOption(new Option('--user <user>', 'steer the agent for another user (admins only)').conflicts('job'))
      .option('--job', 'treat the target as a job, even if its id does not look like one');
  const placement = 'where the text goes in the prompt (default after_instructions)';
  const writing = (name: string, description: string) =>
    scoped(name, description)
      .argument('[text]', 'the text of the orientation (default standard input)')
      .addOption(new Option('--mode <mode>', "the text's purpose (default situate)").choices(ORIENTATION_MODES))
      .addOption(new Option('--placement <where>', placement).choices(ORIENTATION_PLACEMENTS))
      .option('--source <source>', 'what the text is based on; may be repeated', repeated);

  writing('set', 'stage a text and adopt it, in one step').action(
    async (target: string, text: string | undefined, flags: OrientationFlags) => set(target, await textOf(text), flags),
  );
  scoped('clear', "withdraw a scope's orientation").action((target: string, flags: OrientationFlags) =>
    set(target, '', flags),
  );
  scoped('show', "print a scope's live revision, or the revision with this id").action(show);
  paged(scoped('list', "list a scope's revisions, newest first")).action(list);
  writing('stage', 'store a revision without adopting it').action(stage);
  addCommand(orientation, 'adopt <revision>', "make a staged revision its scope's head")
    .option('--parent <revision>', "the head that you expect, or none (default the revision's own parent)")
    .option('--operation-id <id>', 'an idempotency key: a repeat returns the first receipt')
    .option('--stored-only', 'record the revision, but do not send it to models')
    .action(adopt);
  addCommand(
    orientation,
    'discard <revision>',
    "delete a revision that was never adopted, or decline an agent's offer",
  ).action(discard);
}

function scopeOf(target: string, { everyone, user, job }: OrientationFlags): GivenScope {
  if (everyone) return { kind: 'agent', agent: target };
  const isJob = job ?? (user === undefined && JOB_ID.test(target));
  return isJob ? { kind: 'job', job: target } : { kind: 'user', agent: target, user };
}

function revisionParams(id: string): { id: string } {
  if (REVISION_ID.test(id)) return { id };
  const message = `"${shorten(id, 100)}" is not a revision's id. \`longwatch orientation list\` lists a scope's.`;
  throw new LongwatchError('unknown_orientation', message);
}

/** A script whose variable or pipe is empty must not withdraw the orientation. */
async function textOf(given: string | undefined): Promise<string> {
  const text = given ?? (await readPipedText()).trimEnd();
  if (!isWithdrawal({ text })) return text;
  const remedy = 'Give it or pipe it in, or withdraw with `longwatch orientation clear`.';
  throw invalidRequest(`there is no text. ${remedy}`);
}

function postRevision(target: string, text: string, flags: OrientationFlags): Promise<Orientation> {
  const { mode, placement, source: sources } = flags;
  const body = { scope: scopeOf(target, flags), text, mode, placement, sources };
  return new Api(flags).post('/orientations', { body });
}

function postAdoption({ id, parent }: Orientation, flags: OrientationFlags): Promise<AdoptionReceipt> {
  const expectedParent = flags.parent === 'none' ? null : (flags.parent ?? parent);
  const { operationId = randomUUID() } = flags;
  const delivery = flags.storedOnly ? 'stored_only' : 'next_turn';
  return new Api(flags).post('/orientations/adopt', { body: { revision: id, expectedParent, operationId, delivery } });
}

async function stage(target: string, text: string | undefined, flags: OrientationFlags): Promise<void> {
  const revision = await postRevision(target, await textOf(text), flags);
  const where = visible(describeScope(revision.scope));
  const next = command(`orientation adopt ${revision.id}`);
  report(flags, revision, `Staged ${revision.id} in ${where}. Nothing changes until ${next}`);
}

async function adopt(id: string, flags: OrientationFlags): Promise<void> {
  const revision = await new Api(flags).get('/orientations/:id', { params: revisionParams(id) });
  reportAdoption(flags, revision, await postAdoption(revision, flags));
}

async function set(target: string, text: string, flags: OrientationFlags): Promise<void> {
  const revision = await postRevision(target, text, flags);
  const receipt = await postAdoption(revision, flags).catch(async (error: unknown) => {
    // Discard the staged revision. If that fails too, the first error is still the one to report.
    await new Api(flags).delete('/orientations/:id', { params: revisionParams(revision.id) }).catch(() => {});
    if (!(error instanceof LongwatchError)) throw error;
    throw rewordForSet(error);
  });
  reportAdoption(flags, revision, receipt);
}

/** Rewrites the server's errors for `set`. They mention a staged revision, which `set` has already discarded. */
function rewordForSet(error: LongwatchError): LongwatchError {
  const { code, details } = error;
  if (code === 'forbidden') {
    const remedy = 'Propose a text with `longwatch orientation stage`, or leave out --everyone.';
    return new LongwatchError(code, `only an admin may orient an agent for all its users. ${remedy}`);
  }
  if (code !== 'orientation_conflict') return error;
  const what = `${details?.head} was adopted meanwhile, after ${details?.expectedParent ?? 'none'}`;
  return new LongwatchError(code, `${what}. Read it with \`longwatch orientation show\`, then try again.`, { details });
}

function reportAdoption(flags: OrientationFlags, revision: Orientation, receipt: AdoptionReceipt): void {
  const delivered = isWithdrawal(revision)
    ? 'Its orientation is withdrawn from the next model call on.'
    : 'It applies from the next model call.';
  const effect = receipt.delivery === 'stored_only' ? 'It is stored only, and not sent to models.' : delivered;
  const mark = revision.untrusted.length > 0 ? `\n${describeMark(revision)}` : '';
  report(flags, receipt, `Adopted ${receipt.revision} in ${visible(describeScope(receipt.scope))}. ${effect}${mark}`);
}

async function discard(id: string, flags: OrientationFlags): Promise<void> {
  const revision = await new Api(flags).delete('/orientations/:id', { params: revisionParams(id) });
  report(flags, revision, `${isOffer(revision) ? 'Declined' : 'Discarded'} ${revision.id}.`);
}

async function show(target: string, flags: OrientationFlags): Promise<void> {
  const api = new Api(flags);
  let id = target;
  if (!REVISION_ID.test(target)) {
    const { scope, live } = await api.get('/orientations', { query: { ...scopeOf(target, flags), limit: 1 } });
    if (!live) return report(flags, null, `No orientation is live in ${visible(describeScope(scope))}.`);
    id = live;
  }
  const revision = await api.get('/orientations/:id', { params: revisionParams(id) });
  report(flags, revision, formatRevision(revision));
}

function formatRevision(revision: Orientation): string {
  const { id, scope, mode, placement, parent, sources, untrusted, stagedAt, adoption, text } = revision;
  const how = adoption?.delivery === 'stored_only' ? ', stored only' : '';
  const adopted = adoption ? `adopted ${utcTime(adoption.adoptedAt)}${how}` : 'not adopted';
  const by = revision.author ? ` by ${visible(authorOf(revision))}` : '';
  return [
    `${paint('bold', id)}  ${visible(describeScope(scope))}  ${mode}, ${placement}`,
    paint('dim', `staged ${utcTime(stagedAt)}${by}${parent ? ` on ${parent}` : ''}; ${adopted}`),
    ...(sources ?? []).map((source) => paint('dim', `source: ${visible(source)}`)),
    ...(untrusted.length > 0 ? [paint('yellow', describeMark(revision))] : []),
    '',
    isWithdrawal(revision) ? 'It withdraws the orientation.' : `    ${quoted(text)}`,
  ].join('\n');
}

function authorOf({ author }: Orientation): string {
  return author?.byAgent ? `the agent, in ${author.jobId ?? 'a job'} for ${author.user}` : (author?.user ?? '');
}

function describeMark({ untrusted }: Orientation): string {
  return `It may hold untrusted content, and marks each job that is sent it: ${visible(untrusted.join(', '))}.`;
}

function stateOf(revision: Orientation, { head, live }: OrientationHead): string {
  const { id, adoption } = revision;
  if (!adoption) return isOffer(revision) ? 'offered' : 'staged';
  if (id === live) return 'live';
  if (adoption.delivery === 'stored_only') return 'stored only';
  return id === head ? 'adopted' : 'replaced';
}

async function list(target: string, flags: OrientationFlags): Promise<void> {
  const page = await new Api(flags).page('/orientations', flags, { query: scopeOf(target, flags) });
  const rows = page.items.map((revision) => [
    revision.id,
    stateOf(revision, page) + (revision.untrusted.length > 0 ? ', untrusted' : ''),
    revision.mode,
    utcTime(revision.stagedAt),
    authorOf(revision),
    isWithdrawal(revision) ? '(withdrawal)' : shorten(revision.text.replace(/\s+/g, ' '), 50),
  ]);
  const heading = `${visible(describeScope(page.scope))}: head ${page.head ?? 'none'}, live ${page.live ?? 'none'}`;
  const listing = table(['REVISION', 'STATE', 'MODE', 'STAGED', 'BY', 'TEXT'], rows) + moreHint(page.next);
  report(flags, page, rows.length > 0 ? `${heading}\n${listing}` : heading);
}
