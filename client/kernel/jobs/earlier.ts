import { pageQuerySchema, pageSchema, type Page, type PageQuery } from '../../../core/kernel/base/pages.js';
import { parseOrThrow } from '../../../core/kernel/base/validation.js';
import { earlierMessageSchema, type EarlierMessage } from '../../../core/kernel/jobs/earlier.js';
import { listEarlier, showEarlier } from '../../../store/kernel/turns/earlier.js';
import type { Caller } from '../base/backend.js';
import { readPage } from '../base/lookups.js';
import { route } from '../http/route.js';
import { requireJob } from './jobs.js';

/** A job can continue only its own user's jobs, so whoever may read it may read those. */
export async function listEarlierMessages(
  caller: Caller,
  jobId: string,
  query: PageQuery = {},
): Promise<Page<EarlierMessage>> {
  const paging = parseOrThrow(pageQuerySchema, query);
  const job = await requireJob(caller, jobId);
  return readPage(paging, (page) => listEarlier(caller.backend.db, job, page), showEarlier);
}

export const EARLIER_ROUTES = [
  route.get('/api/jobs/:id/earlier', {
    summary: 'List the messages that a follow-up or a fork inherited from earlier jobs, newest first.',
    query: pageQuerySchema,
    response: pageSchema(earlierMessageSchema),
    handle: (caller, { params, query }) => listEarlierMessages(caller, params.id, query),
  }),
];
