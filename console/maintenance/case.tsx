import { useState } from 'react';
import { Link } from 'wouter';
import type { CaseRecord, Evidence, WholeCase } from '../../core/maintenance/cases/contracts.js';
import { LIVE_MS, useApi } from '../api/hooks.js';
import { path } from '../ui/links.js';
import { Fact, Facts, Page, Section } from '../ui/layout.js';
import { Badge, labelOf, Loaded, Notice, type Tone } from '../ui/states.js';
import { Message, Text } from '../ui/text.js';
import { exactTime, Time } from '../ui/time.js';
import { DecisionButtons, DecisionDialog, type Deciding } from './decisions.js';
import { seen, CaseStatus } from './case-status.js';

export function CasePage({ id }: { id: string }) {
  const read = useApi('/cases/:id', { params: { id }, every: LIVE_MS });
  const [deciding, setDeciding] = useState<Deciding>();
  const shown = read.data;
  return (
    <Page
      title="Case"
      back={
        shown?.closedAt ? { href: '/maintenance/cases', label: 'Cases' } : { href: '/maintenance', label: 'Frontier' }
      }
      badge={shown && <CaseStatus of={shown} />}
      actions={shown && <DecisionButtons of={shown} onChoose={setDeciding} />}
      narrow
    >
      <Loaded read={read}>{(found) => <Details of={found} />}</Loaded>
      {deciding && <DecisionDialog {...deciding} onClose={() => setDeciding(undefined)} />}
    </Page>
  );
}

function Details({ of }: { of: WholeCase }) {
  const { agent, kind, cause, impact, missing, heldBy, deferredUntil, closedAt, evidence, history } = of;
  return (
    <>
      <div className="card stack">
        <Text as="p" className="maintenance-cause">
          {cause}
        </Text>
        <Facts>
          <Fact name="Agent">
            <Link href={path`/agents/${agent}`}>{agent}</Link>
          </Fact>
          <Fact name="Kind">{labelOf(kind)}</Fact>
          <Fact name="Seen">{labelOf(seen(of))}</Fact>
          <Fact name="Last seen">
            <Time at={impact.lastSeenAt} />
          </Fact>
          <Fact name="Impact">{impact.score}</Fact>
          <Fact name="Comes back">{deferredUntil && exactTime(deferredUntil)}</Fact>
          <Fact name="Held by">
            {heldBy && !closedAt && <Link href={path`/jobs/${heldBy}`}>A maintenance job</Link>}
          </Fact>
        </Facts>
        {missing.length > 0 && !closedAt && (
          <Notice tone="warn" title="What is missing:">
            <Text>{missing.join('; ')}</Text>. New evidence or a selection makes it ready again.
          </Notice>
        )}
      </div>
      <Section title="History">
        <div className="card">
          <ol className="plain maintenance-timeline" aria-label="History">
            {history.map((record, at) => <HistoryItem key={at} of={record} />).toReversed()}
          </ol>
        </div>
      </Section>
      <Section title="Evidence">
        {evidence.length === 0 ? (
          <p className="muted">None is left.</p>
        ) : (
          <ul className="card list" aria-label="Evidence">
            {evidence.map((each) => (
              <EvidenceItem key={each.ref} of={each} />
            ))}
          </ul>
        )}
      </Section>
    </>
  );
}

function EvidenceItem({ of: { kind, ref, seenIn, at, text } }: { of: Evidence }) {
  return (
    <li className="stack tight">
      <div className="row apart">
        <span>
          <strong>{labelOf(kind)}</strong>{' '}
          <span className="muted small">
            · <Time at={at} />
          </span>
        </span>
        <Link className="small" href={path`/jobs/${kind === 'job' && text !== null ? ref : seenIn}`}>
          Open the job
        </Link>
      </div>
      <Text as="p" className="muted small">
        {text ?? `${ref} does not exist, or is not yours.`}
      </Text>
    </li>
  );
}

const HISTORY_LABELS: Record<string, string | undefined> = {
  returned: 'Came back',
  claimed: 'An attempt began',
  released: 'The attempt ended',
  needs_evidence: 'The attempt ended',
};

const VERDICTS: Record<string, Tone | undefined> = { activated: 'good', candidate_failed: 'bad', no_change: 'neutral' };

function HistoryItem({ of: { type, by, jobId, reason, until, orientation, agent, at } }: { of: CaseRecord }) {
  // An attempt's record gives its reason as `verdict: why`.
  const [, verdict, why = reason] = (by === '(maintenance)' && /^([a-z_]+): (.*)$/s.exec(reason ?? '')) || [];
  const who = by === '(agent)' ? 'the agent' : !by.startsWith('(') && by;
  return (
    <li>
      <div className="row">
        <strong>{HISTORY_LABELS[type] ?? labelOf(type)}</strong>
        {verdict && <Badge tone={VERDICTS[verdict] ?? 'warn'}>{labelOf(verdict)}</Badge>}
        <span className="muted small">
          {who && <Text>{`by ${who} · `}</Text>}
          <Time at={at} />
          {until && ` · until ${exactTime(until)}`}
          {jobId && (
            <>
              {' · '}
              <Link href={path`/jobs/${jobId}`}>its job</Link>
            </>
          )}
          {orientation && (
            <>
              {' · '}
              <Link href={path`/maintenance/orientation?agent=${agent}`}>with orientation</Link>
            </>
          )}
        </span>
      </div>
      {why && <p>{verdict ? <Message>{`${why}.`}</Message> : <Text>{why}</Text>}</p>}
    </li>
  );
}
