import { z } from 'zod';
import { LongwatchError } from '../../core/kernel/base/errors.js';
import {
  eventQuerySchema,
  newEventSchema,
  type EventQuery,
  type InboxEvent,
  type NewEvent,
  type Receipt,
  type WholeEvent,
} from '../../core/events/events.js';
import { LIMITS } from '../../core/kernel/base/limits.js';
import type { Page } from '../../core/kernel/base/pages.js';
import { checkSize, parseOrThrow } from '../../core/kernel/base/validation.js';
import { findAgent } from '../../store/kernel/agents/agents.js';
import { findResumingPass, requeueEvent } from '../../store/events/states.js';
import * as store from '../../store/events/events.js';
import { wake } from '../../store/passes/states.js';
import { clearRefusals } from '../../store/events/webhook-refusals.js';
import type { Caller } from '../kernel/base/backend.js';
import { transact } from '../../store/kernel/base/transactions.js';
import { isId, readPage, unknownId, withoutSeq } from '../kernel/base/lookups.js';

const listSchema = z
  .array(newEventSchema)
  .max(LIMITS.eventsPerRequest, `send at most ${LIMITS.eventsPerRequest} events at a time`);

/** Adds all the events, or none if one is invalid. */
export async function addEvents(
  { backend, user }: Pick<Caller, 'backend'> & { user: { id: string } },
  body: NewEvent | NewEvent[],
): Promise<Receipt> {
  checkSize(body);
  const events = Array.isArray(body) ? parseOrThrow(listSchema, body) : [parseOrThrow(newEventSchema, body)];
  return transact(backend.db, async (sql) => {
    const receipt = await store.insertEvents(sql, user.id, events);
    await clearRefusals(sql, user.id, events);
    return receipt;
  });
}

export async function listEvents({ backend, user }: Caller, query: EventQuery = {}): Promise<Page<InboxEvent>> {
  const filter = parseOrThrow(eventQuerySchema, query);
  return readPage(filter, (page) => store.listEvents(backend.db, user.id, page), withoutSeq);
}

export async function getEvent({ backend, user }: Caller, id: string): Promise<WholeEvent> {
  const [found] = isId(id) ? await store.listEvents(backend.db, user.id, { id, limit: 1 }) : [];
  if (!found) throw unknownId('event', id);
  return { ...withoutSeq(found), payload: await store.getPayload(backend.db, id) };
}

/** Puts an event that was set aside back into the inbox. */
export async function retryEvent(caller: Caller, id: string): Promise<WholeEvent> {
  await getEvent(caller, id);
  await transact(caller.backend.db, async (sql) => {
    const pass = await findResumingPass(sql, id);
    if (pass)
      throw new LongwatchError(
        'not_retryable',
        `${pass} has acted on ${id}, and will be resumed. Wait for it, or retry that job.`,
      );
    const agents = await requeueEvent(sql, id);
    if (agents.length === 0)
      throw new LongwatchError('not_retryable', `no agent has set ${id} aside. Send it again with a new id instead.`);
    for (const agent of agents) if (await findAgent(sql, agent)) await wake(sql, agent, [caller.user.id]);
  });
  return getEvent(caller, id);
}
