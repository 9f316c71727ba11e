// Reads orientation revisions, and hides what the reader may not see.
import type { StoredText } from '../../core/kernel/access/kept-sources.js';
import { LongwatchError } from '../../core/kernel/base/errors.js';
import { foreignId } from '../../core/kernel/base/ids.js';
import type {
  AdoptionReceipt,
  Orientation,
  OrientationScope,
  RevisionQuery,
} from '../../core/orientation/orientation.js';
import { toPage, type Page } from '../../core/kernel/base/pages.js';
import { shorten } from '../../core/kernel/base/text.js';
import { newestFirst, type Sql } from '../kernel/base/database.js';
import { findAccess, stampOf, toStamp, type Access, type OrientationActor } from './access.js';

export interface AdoptionRow {
  revisionId: string;
  parentId: string | null;
  position: number;
  delivery: AdoptionReceipt['delivery'];
  actorUser: string;
  actorJob: string | null;
  operationId: string;
  adoptedAt: Date;
}

type RevisionRow = Pick<Orientation, 'id' | 'scope' | 'text' | 'mode' | 'placement' | 'untrusted'> & {
  seq: string;
  sources: string[];
  writtenAgainst: string | null;
  authorUser: string;
  authorJob: string | null;
  stagedAt: Date;
} & (AdoptionRow | { revisionId: null });

interface Reader {
  user: string;
  access: Access;
}

export function scopeKey(scope: OrientationScope): string {
  if (scope.kind === 'job') return JSON.stringify(['job', scope.job]);
  return JSON.stringify(scope.kind === 'user' ? ['user', scope.agent, scope.user] : ['agent', scope.agent]);
}

function readableBy(sql: Sql, { user, access }: Reader) {
  return sql`
    select o.id, o.seq, o.scope, o.text, o.mode, o.placement, o.sources, o.untrusted, o.parent_id as written_against,
      o.author_user, o.author_job, o.staged_at, a.*
    from longwatch.orientations o left join longwatch.orientation_adoptions a on a.revision_id = o.id
    where (${access === 'owner'} or o.author_user = ${user} or (${access === 'served'} and a.delivery = 'next_turn'))`;
}

function show(row: RevisionRow, reader: Reader): Orientation {
  const seesWho = reader.access === 'owner' || row.authorUser === reader.user;
  const stamp = (user: string, jobId: string | null) =>
    seesWho ? { ...toStamp(user, jobId), jobId: user === reader.user ? jobId : null } : null;
  const { id, scope, text, mode, placement } = row;
  return {
    id,
    scope,
    text,
    mode,
    placement,
    author: stamp(row.authorUser, row.authorJob),
    sources: seesWho ? row.sources : null,
    untrusted: row.untrusted,
    parent: row.writtenAgainst,
    stagedAt: row.stagedAt.toISOString(),
    adoption:
      row.revisionId === null
        ? null
        : {
            parent: row.parentId,
            position: row.position,
            delivery: row.delivery,
            adoptedAt: row.adoptedAt.toISOString(),
            actor: stamp(row.actorUser, row.actorJob),
          },
  };
}

/** The scope's marked or adopted texts that the reader may read. Nobody has vouched for an unmarked draft. */
export function listTexts(sql: Sql, scope: OrientationScope, reader: Reader): Promise<StoredText[]> {
  return sql<StoredText[]>`
    select text, untrusted from (${readableBy(sql, reader)} and o.scope_key = ${scopeKey(scope)}) readable
    where untrusted <> '{}' or revision_id is not null order by seq`;
}

type RevisionAccess = { revision: Orientation; access: Access };

/** A revision that the actor may not read is reported as unknown, not as forbidden. */
export async function requireRevision(sql: Sql, id: string, actor: OrientationActor): Promise<RevisionAccess> {
  const [found] = foreignId.safeParse(id).success
    ? await sql<{ scope: OrientationScope }[]>`select scope from longwatch.orientations where id = ${id}`
    : [];
  const access = found && (await findAccess(sql, found.scope, actor));
  if (access) {
    const reader = { user: stampOf(actor).user, access };
    const [row] = await sql<RevisionRow[]>`${readableBy(sql, reader)} and o.id = ${id}`;
    if (row) return { revision: show(row, reader), access };
  }
  const message = `you have no orientation revision ${shorten(String(id), 100)}. \`longwatch orientation list\` lists a scope's revisions.`;
  throw new LongwatchError('unknown_orientation', message);
}

/** Newest first. */
export async function listRevisions(
  sql: Sql,
  scope: OrientationScope,
  reader: Reader,
  { state, limit, cursor }: RevisionQuery,
): Promise<Page<Orientation>> {
  // A revision that was staged early may be adopted late.
  const byAdoption = state === 'adopted';
  const rows = await sql<RevisionRow[]>`
    ${readableBy(sql, reader)} and o.scope_key = ${scopeKey(scope)}
    ${state ? sql`and (a.revision_id is not null) = ${byAdoption}` : sql``}
    ${newestFirst(sql, { cursor, limit: limit + 1 }, byAdoption ? 'a.position' : 'o.seq')}`;
  const numbered = rows.map((row) => ({ row, seq: byAdoption && row.revisionId !== null ? row.position : row.seq }));
  return toPage(numbered, limit, ({ row }) => show(row, reader));
}
