import { deletionSchema } from '../../core/kernel/access/users.js';
import { retiredAgentSchema } from '../../core/data/retired-agents.js';
import { pageSchema } from '../../core/kernel/base/pages.js';
import { deleteUser } from './delete-user.js';
import { deleteRetiredAgent, listRetiredAgents } from './retired-agents.js';
import { route } from '../kernel/http/route.js';

export const DATA_ROUTES = [
  route.delete('/api/users/:id', {
    summary: 'Delete a user with all their data. Admins only.',
    response: deletionSchema,
    mayBePending: true,
    handle: (caller, { params }) => deleteUser(caller, params.id),
  }),
  route.get('/api/retired-agents', {
    summary: 'List the agents that have left the config, and whose settings and state are kept. Admins only.',
    response: pageSchema(retiredAgentSchema),
    handle: (caller) => listRetiredAgents(caller),
  }),
  route.delete('/api/retired-agents/:id', {
    summary: "Delete a retired agent's settings and its users' state. Admins only.",
    response: retiredAgentSchema,
    handle: (caller, { params }) => deleteRetiredAgent(caller, params.id),
  }),
];
