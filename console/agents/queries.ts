import type { Page } from '../../core/kernel/base/pages.js';
import type { AgentChanges, AgentStatus } from '../../core/passes/settings.js';
import { api } from '../api/client.js';
import { queries, useAction } from '../api/hooks.js';

export interface AgentProps {
  agent: AgentStatus;
}

export function useChange({ id }: AgentStatus, whose: 'mine' | 'everyone', onDone?: () => void) {
  const route = whose === 'mine' ? '/agents/:id/mine' : '/agents/:id';
  return useAction(async (body: AgentChanges) => {
    const changed = await api.patch(route, { params: { id }, body });
    // Otherwise a form would show its old values until the list has been read again.
    queries.setQueryData<Page<AgentStatus>>(
      ['/agents', undefined, undefined],
      (page) => page && { ...page, items: page.items.map((each) => (each.id === id ? changed : each)) },
    );
    return changed;
  }, onDone);
}
