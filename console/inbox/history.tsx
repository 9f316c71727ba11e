import { History as HistoryIcon, SearchX } from 'lucide-react';
import { useLocation } from 'wouter';
// The router's own hook decodes the query once too often, which breaks a search for `%`.
import { useQueryString } from '../ui/links.js';
import { LIMITS } from '../../core/kernel/base/limits.js';
import { usePages } from '../api/hooks.js';
import { Select } from '../ui/controls.js';
import { counted } from '../ui/numbers.js';
import { useSearchBox } from '../ui/search.js';
import { Empty, LoadedList, More } from '../ui/states.js';
import { ApprovalItem } from './row.js';

export const HISTORY = '/history';

const DECISIONS = [
  ['approved', 'Approved'],
  ['denied', 'Denied'],
  ['expired', 'Expired'],
  ['cancelled', 'Cancelled'],
] as const;

function hrefOf(filters: { q: string; decision: string | undefined }): string {
  const given = Object.entries(filters).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return given.length > 0 ? `${HISTORY}?${new URLSearchParams(given).toString()}` : HISTORY;
}

export function History() {
  const [, go] = useLocation();
  const query = useQueryString();
  const q = query.get('q') ?? '';
  const decision = DECISIONS.find(([each]) => each === query.get('decision'))?.[0];
  const box = useSearchBox(q, (typed) => go(hrefOf({ q: typed, decision }), { replace: true }));

  const search = q.trim() || undefined;
  const approvals = usePages('/approvals', { query: { decided: true, status: decision, search, limit: 25 } });
  const empty =
    search || decision ? (
      <Empty icon={SearchX} title="No decision matches">
        The search looks for your exact text in the tool, agent, arguments, edit, answers, note and people.
      </Empty>
    ) : (
      <Empty icon={HistoryIcon} title="No decisions yet">
        Approvals and questions appear here when they are answered, or can no longer be.
      </Empty>
    );
  return (
    <div className="stack">
      <h2 className="unseen-label">History</h2>
      <div className="split centred" role="search">
        <input {...box} aria-label="Search" placeholder="Search the history" maxLength={LIMITS.approvalSearchChars} />
        <Select
          className="filter"
          aria-label="Decision"
          blank="Any decision"
          options={DECISIONS}
          value={decision ?? ''}
          onChange={(chosen) => go(hrefOf({ q, decision: chosen }))}
        />
      </div>
      <p className="unseen-label" role="status">
        {approvals.data && `${counted(approvals.data.length, 'decision')} shown`}
      </p>
      <LoadedList read={approvals} label="History" empty={empty}>
        {(approval) => <ApprovalItem key={approval.id} approval={approval} />}
      </LoadedList>
      <More pages={approvals} />
    </div>
  );
}
