import { useState } from 'react';
import { Link } from 'wouter';
import type { CaseRecord, Evidence, WholeCase } from '../../core/maintenance/cases/contracts.js';
import { isInForce } from '../../core/releases/standing.js';
import { LIVE_MS, useApi } from '../api/hooks.js';
import { useMe } from '../api/session.js';
import { ReleaseLink, StandingNotice } from '../releases/standing.js';
import { path } from '../ui/links.js';
import { Fact, Facts, Page, Section } from '../ui/layout.js';
import { whole } from '../ui/numbers.js';
import { Badge, labelOf, Loaded, Notice } from '../ui/states.js';
import { Message, Text } from '../ui/text.js';
import { exactTime, Time } from '../ui/time.js';
import { DecisionButtons, DecisionDialog, type Deciding } from './decisions.js';
import { CaseStatus } from './case-status.js';
import { causeOf, describeMissing, evidenceText, kindOf, seen, verdictOf } from './case-words.js';

export function CasePage({ id }: { id: string }) {
  const read = useApi('/cases/:id', { params: { id }, every: LIVE_MS });
  const [deciding, setDeciding] = useState<Deciding>();
  const shown = read.data;
  return (
    <Page
      title="Case"
      back={
        shown?.closedAt
          ? { href: '/maintenance/cases', label: 'All cases' }
          : { href: '/maintenance', label: 'To repair' }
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
  const { agent, impact, missing, heldBy, deferredUntil, closedAt, repair, regressed, evidence, history } = of;
  const { isAdmin } = useMe();
  return (
    <>
      <div className="card stack">
        <Text as="p" className="maintenance-cause">
          {causeOf(of)}
        </Text>
        <Facts>
          <Fact name="Agent">
            <Link href={path`/agents/${agent}`}>{agent}</Link>
          </Fact>
          <Fact name="Kind">{kindOf(of)}</Fact>
          <Fact name="Seen">{labelOf(seen(of))}</Fact>
          <Fact name="Last seen">
            <Time at={impact.lastSeenAt} />
          </Fact>
          <Fact name="Impact">{whole(impact.score)}</Fact>
          <Fact name="Comes back">{deferredUntil && exactTime(deferredUntil)}</Fact>
          <Fact name="Worked on by">
            {heldBy && !closedAt && <Link href={path`/jobs/${heldBy}`}>A maintenance job</Link>}
          </Fact>
          <Fact name="Release that did worse">
            {isAdmin && regressed && <ReleaseLink agent={agent} id={regressed.release} />}
          </Fact>
          <Fact name="Its repair">{isAdmin && repair && <ReleaseLink agent={agent} id={repair.release} />}</Fact>
        </Facts>
        {regressed && <StandingNotice agent={agent} of={regressed} subject="The release that did worse" />}
        {repair && (
          <StandingNotice
            agent={agent}
            of={repair}
            subject="The repair for this case"
            consequence={
              isInForce(repair) ? undefined : 'The case stays closed. If the fault comes back, a new one opens.'
            }
          />
        )}
        {missing.length > 0 && !closedAt && (
          <Notice tone="warn" title="It cannot be repaired yet.">
            {describeMissing(missing)}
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

const EVIDENCE_LABELS: Record<string, string | undefined> = { call: 'Tool call', intervention: 'Message' };

function EvidenceItem({ of: { kind, ref, seenIn, at, text } }: { of: Evidence }) {
  return (
    <li className="stack tight">
      <div className="row apart">
        <span>
          <strong>{EVIDENCE_LABELS[kind] ?? labelOf(kind)}</strong>{' '}
          <span className="muted small">
            · <Time at={at} />
          </span>
        </span>
        <Link className="small" href={path`/jobs/${kind === 'job' && text !== null ? ref : seenIn}`}>
          Open the job
        </Link>
      </div>
      <Text as="p" className="muted small">
        {text === null ? 'What the agent cited does not exist, or is not yours.' : evidenceText(text)}
      </Text>
    </li>
  );
}

const HISTORY_LABELS: Record<string, string | undefined> = {
  returned: 'Came back',
  claimed: 'An attempt began',
  released: 'The attempt ended',
  needs_evidence: 'The attempt ended',
  resolved: 'Closed',
  quieted: 'Put on hold',
};

function HistoryItem({ of }: { of: CaseRecord }) {
  const { type, by, jobId, reason, until, orientation, agent, at } = of;
  const verdict = verdictOf(of);
  const why = verdict ? verdict.why : reason;
  const who = by === '(agent)' ? 'the agent' : !by.startsWith('(') && by;
  return (
    <li>
      <div className="row">
        <strong>{HISTORY_LABELS[type] ?? labelOf(type)}</strong>
        {verdict && <Badge tone={verdict.tone}>{verdict.label}</Badge>}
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
