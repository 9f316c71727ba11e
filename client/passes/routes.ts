import { pageQuerySchema, pageSchema } from '../../core/kernel/base/pages.js';
import * as contracts from '../../core/passes/settings.js';
import { getAgent, listAgents, listPasses, overrideAgent, updateAgent } from './agents.js';
import { triggerAgent } from './triggers.js';
import { route } from '../kernel/http/route.js';

export const PASS_ROUTES = [
  route.get('/api/agents', {
    summary: 'List the agents, with their settings and your last and next pass.',
    response: pageSchema(contracts.agentStatusSchema),
    handle: (caller) => listAgents(caller),
  }),
  route.get('/api/agents/:id', {
    summary: 'Get an agent.',
    response: contracts.agentStatusSchema,
    handle: (caller, { params }) => getAgent(caller, params.id),
  }),
  route.get('/api/agents/:id/passes', {
    summary: 'List your passes, newest first or, as an admin, those of an agent that runs once for everyone.',
    query: pageQuerySchema,
    response: pageSchema(contracts.passSchema),
    handle: (caller, { params, query }) => listPasses(caller, params.id, query),
  }),
  route.patch('/api/agents/:id', {
    summary: "Change an agent's settings for everyone. Null goes back to the config's. Admins only.",
    body: contracts.agentChangesSchema,
    response: contracts.agentStatusSchema,
    handle: (caller, { params, body }) => updateAgent(caller, params.id, body),
  }),
  route.patch('/api/agents/:id/mine', {
    summary:
      'Turn your own passes off or on, give them a schedule of their own, or set your own values of declared settings.',
    body: contracts.overrideSchema,
    response: contracts.agentStatusSchema,
    handle: (caller, { params, body }) => overrideAgent(caller, params.id, body),
  }),
  route.post('/api/agents/:id/trigger', {
    summary: 'Look for work now, for you or, as an admin, for everyone. A pass starts only if there is some.',
    body: contracts.triggerSchema,
    bodyIsOptional: true,
    response: contracts.triggeredSchema,
    mayBePending: true,
    handle: (caller, { params, body }) => triggerAgent(caller, params.id, body),
  }),
];
