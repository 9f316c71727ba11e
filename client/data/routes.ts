import { deletionSchema } from '../../core/kernel/access/users.js';
import { deleteUser } from './delete-user.js';
import { route } from '../kernel/http/route.js';

export const DATA_ROUTES = [
  route.delete('/api/users/:id', {
    summary: 'Delete a user with all their data. Admins only.',
    response: deletionSchema,
    mayBePending: true,
    handle: (caller, { params }) => deleteUser(caller, params.id),
  }),
];
