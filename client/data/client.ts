import type { Deletion } from '../../core/kernel/access/users.js';
import type { Bind } from '../kernel/base/backend.js';
import { deleteUser } from './delete-user.js';

export interface DataClient {
  /** Deletes a user with all their data. If it is `pending`, a worker finishes it. */
  deleteUser(id: string): Promise<Deletion>;
}

export function dataClient(bind: Bind): DataClient {
  return { deleteUser: bind(deleteUser) };
}
