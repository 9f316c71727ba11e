import { pageSchema } from '../../core/kernel/base/pages.js';
import {
  agentChangesSchema,
  agentStatusSchema,
  overrideSchema,
  triggeredSchema,
  triggerSchema,
  type AgentChanges,
  type Override,
  type Trigger,
} from '../../core/passes/settings.js';
import { getAgent, listAgents, overrideAgent, updateAgent } from './agents.js';
import { triggerAgent } from './triggers.js';
import type { Route } from '../kernel/http/route.js';

export const PASS_ROUTES = [
  {
    method: 'get',
    path: '/api/agents',
    summary: 'List the agents, with their settings and your last and next pass.',
    response: pageSchema(agentStatusSchema),
    handle: (caller) => listAgents(caller),
  },
  {
    method: 'get',
    path: '/api/agents/:id',
    summary: 'Get an agent.',
    response: agentStatusSchema,
    handle: (caller, request) => getAgent(caller, request.param('id')),
  },
  {
    method: 'patch',
    path: '/api/agents/:id',
    summary: "Change an agent's settings for everyone. Null goes back to the config's. Admins only.",
    body: agentChangesSchema,
    response: agentStatusSchema,
    handle: (caller, request) => updateAgent(caller, request.param('id'), request.body as AgentChanges),
  },
  {
    method: 'patch',
    path: '/api/agents/:id/mine',
    summary: 'Turn your own passes off or on, or give them a schedule of their own.',
    body: overrideSchema,
    response: agentStatusSchema,
    handle: (caller, request) => overrideAgent(caller, request.param('id'), request.body as Override),
  },
  {
    method: 'post',
    path: '/api/agents/:id/trigger',
    summary: 'Look for work now, for you or, as an admin, for everyone. A pass starts only if there is some.',
    body: triggerSchema,
    bodyIsOptional: true,
    response: triggeredSchema,
    mayBePending: true,
    handle: (caller, request) => triggerAgent(caller, request.param('id'), request.body as Trigger | undefined),
  },
] as const satisfies Route[];
