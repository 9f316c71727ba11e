import { createContext, useContext } from 'react';
import type { User } from '../../core/kernel/access/users.js';

export const SessionContext = createContext<User | null>(null);

/** The signed-in user. Pages are rendered only when there is one. */
export function useMe(): User & { isAdmin: boolean } {
  const user = useContext(SessionContext);
  if (!user) throw new Error('nobody is signed in');
  return { ...user, isAdmin: user.role === 'admin' };
}
