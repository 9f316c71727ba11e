import { deletionSchema } from '../../core/kernel/access/users.js';
import { deleteUser } from './delete-user.js';
import type { Route } from '../kernel/http/route.js';

export const DATA_ROUTES = [
  {
    method: 'delete',
    path: '/api/users/:id',
    summary: 'Delete a user with all their data. Admins only.',
    response: deletionSchema,
    mayBePending: true,
    handle: (caller, request) => deleteUser(caller, request.param('id')),
  },
] as const satisfies Route[];
