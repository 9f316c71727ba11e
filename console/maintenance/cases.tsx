import { CircleCheck, Wrench } from 'lucide-react';
import { useState, type ReactNode } from 'react';
import { Link } from 'wouter';
import type { Case } from '../../core/maintenance/cases/contracts.js';
import { shorten } from '../../core/kernel/base/text.js';
import { describeRemoval, isInForce } from '../../core/releases/standing.js';
import { LIVE_MS, useApi, usePages } from '../api/hooks.js';
import { useMe } from '../api/session.js';
import { path } from '../ui/links.js';
import { Button, Select } from '../ui/controls.js';
import { whole } from '../ui/numbers.js';
import { Empty, labelOf, Loaded, LoadedList, More, Notice } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { exactTime, shortTime, Time } from '../ui/time.js';
import { DecisionButtons, DecisionDialog, Quiet, type Deciding } from './decisions.js';
import { CaseStatus } from './case-status.js';
import { causeOf, kindOf, seen } from './case-words.js';

export function FrontierList() {
  const frontier = useApi('/frontier', { query: { limit: 200 }, every: LIVE_MS });
  // Kept here, so that a dialog can still say why it was refused when its case has left the frontier.
  const [deciding, setDeciding] = useState<Deciding>();
  const [isQuieting, setQuieting] = useState(false);
  return (
    <Loaded read={frontier}>
      {({ items, total, lastQuiet }) => (
        <div className="stack">
          {items.length === 0 ? (
            <NoCases title="Nothing needs repair" />
          ) : (
            <>
              <div className="row apart">
                <p className="muted">Your cases that are not closed, the most pressing first.</p>
                <Button onClick={() => setQuieting(true)}>Put repairs on hold</Button>
              </div>
              <NoMaintainer cases={items} />
              <ol className="card list" aria-label="To repair">
                {items.map((each, at) => (
                  <CaseRow key={each.id} of={each} rank={at + 1}>
                    <DecisionButtons of={each} look="quiet" onChoose={setDeciding} />
                  </CaseRow>
                ))}
              </ol>
            </>
          )}
          {total > items.length && (
            <Notice tone="info">
              These are the first {whole(items.length)} of {whole(total)}. The rest are in{' '}
              <Link href="/maintenance/cases">all cases</Link>.
            </Notice>
          )}
          {lastQuiet && items.length > 0 && (
            <p className="muted small">
              Repairs of <Text>{lastQuiet.agent}</Text> were last put on hold <Time at={lastQuiet.at} />
              <Text>{lastQuiet.reason ? `: ${lastQuiet.reason}` : '.'}</Text>
            </p>
          )}
          {deciding && <DecisionDialog {...deciding} onClose={() => setDeciding(undefined)} />}
          {isQuieting && (
            <Quiet agents={[...new Set(items.map(({ agent }) => agent))]} onClose={() => setQuieting(false)} />
          )}
        </div>
      )}
    </Loaded>
  );
}

function NoMaintainer({ cases }: { cases: Case[] }) {
  const agents = useApi('/agents').data?.items;
  const running = agents?.filter(({ enabled, mine }) => enabled && mine?.enabled !== false);
  const repaired = new Set(running?.flatMap(({ maintains }) => maintains ?? []));
  const others = new Set(cases.map(({ agent }) => agent).filter((agent) => !repaired.has(agent)));
  if (!agents || others.size === 0) return null;
  return (
    <Notice tone="info">
      <Text>{`Repairs of ${[...others].join(', ')} are turned off or not set up, so none starts by itself.`}</Text>
    </Notice>
  );
}

const STATUSES = ['open', 'deferred', 'selected', 'in_progress', 'resolved', 'cancelled'] as const;
const STATUS_NAMES: Partial<Record<Case['status'], string>> = {
  resolved: 'Closed by a repair',
  cancelled: 'Abandoned',
};
const STATUS_OPTIONS = STATUSES.map((each) => [each, STATUS_NAMES[each] ?? labelOf(each)] as const);

export function AllCases() {
  const [status, setStatus] = useState<Case['status']>();
  const cases = usePages('/cases', { query: { status } });
  const empty = status ? <Empty icon={Wrench} title="No case has that status" /> : <NoCases title="No cases yet" />;
  return (
    <div className="stack">
      <div className="row apart">
        <p className="muted">Your cases, closed ones too, newest first. Nobody else sees them.</p>
        <label className="line maintenance-filter">
          Status
          <Select
            blank="Any"
            options={STATUS_OPTIONS}
            value={status ?? ''}
            onChange={(value) => setStatus(value || undefined)}
          />
        </label>
      </div>
      <LoadedList read={cases} label="Cases" empty={empty}>
        {(each) => <CaseRow key={each.id} of={each} />}
      </LoadedList>
      <More pages={cases} />
    </div>
  );
}

function NoCases({ title }: { title: string }) {
  const { isAdmin } = useMe();
  const watched = useApi('/agents').data?.items.flatMap(({ id, maintenance }) => (maintenance ? id : []));
  if (watched?.length !== 0) {
    return (
      <Empty icon={CircleCheck} title={title}>
        {watched && <Text>{`A case opens when something goes wrong in your jobs of ${watched.join(', ')}.`}</Text>}
      </Empty>
    );
  }
  return (
    <Empty icon={Wrench} title={title}>
      No agent is set up to keep track of its faults.{' '}
      {isAdmin && (
        <>
          An agent opts in with <code>maintenance: true</code> in its definition, and a <code>maintainer()</code> in the
          config repairs it.
        </>
      )}
    </Empty>
  );
}

function CaseRow({ of, rank, children }: { of: Case; rank?: number; children?: ReactNode }) {
  const removal = of.repair && !isInForce(of.repair) && of.repair.removal;
  return (
    <li className="line maintenance-row">
      {rank && (
        <span className="maintenance-rank muted number" aria-hidden>
          {whole(rank)}
        </span>
      )}
      <div className="stack tight">
        <div className="row">
          <Link href={path`/maintenance/cases/${of.id}`} className="row-link">
            <Text>{shorten(causeOf(of), 200)}</Text>
          </Link>
          <CaseStatus of={of} />
        </div>
        {removal && (
          <p className="small">
            <Text>{`Its repair was ${describeRemoval(removal)}`}</Text> <Time at={removal.at} />.
          </p>
        )}
        {of.regressed && isInForce(of.regressed) && <p className="small">That repair is in use again.</p>}
        <p className="muted small">
          <Text>{of.agent}</Text> · {kindOf(of)} · Seen {seen(of)} · <Time at={of.impact.lastSeenAt} /> · Impact{' '}
          {whole(of.impact.score)}
          {of.deferredUntil && (
            <>
              {' '}
              · Back on{' '}
              <time dateTime={of.deferredUntil} title={exactTime(of.deferredUntil)}>
                {shortTime(of.deferredUntil)}
              </time>
            </>
          )}
        </p>
      </div>
      {children && <div className="row maintenance-actions">{children}</div>}
    </li>
  );
}
