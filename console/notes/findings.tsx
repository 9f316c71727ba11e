import { CircleCheck, ScanSearch } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import type { FindingKind } from '../../core/notes/findings.js';
import type { NoteScope } from '../../core/notes/notes.js';
import { useAction } from '../api/hooks.js';
import { api } from '../api/client.js';
import { path } from '../ui/links.js';
import { useMe } from '../api/session.js';
import { Button } from '../ui/controls.js';
import { Section } from '../ui/layout.js';
import { counted } from '../ui/numbers.js';
import { Empty, Failure, labelOf, Loaded, More, Notice } from '../ui/states.js';
import { Message, Text } from '../ui/text.js';
import { Time } from '../ui/time.js';
import { noteHref } from './links.js';
import { byPath, useLints, type Finding, type Lint } from './lint.js';

const LABELS: Partial<Record<FindingKind, string>> = {
  dead_anchor: 'Link to a missing heading',
  orphan: 'Nothing links to it',
  bad_front_matter: 'Front matter is not valid YAML',
};
const NOTES_AT_A_TIME = 50;

export function FindingText({ scope, finding }: { scope: NoteScope; finding: Finding }) {
  const { kind, path: own, detail, related } = finding;
  return (
    <span>
      <span className="notes-kind">{LABELS[kind] ?? labelOf(kind)}</span> {detail && <Text>{detail}</Text>}
      {related
        .filter((other) => other !== own)
        .map((other, at) => (
          <span key={at} className="muted">
            {at === 0 ? ' See ' : ', '}
            <Link href={noteHref({ scope, path: other })}>
              <Text>{other}</Text>
            </Link>
          </span>
        ))}
    </span>
  );
}

export function FindingList({ scope, findings }: { scope: NoteScope; findings: Finding[] }) {
  return (
    <ul className="plain stack tight notes-findings">
      {findings.map((finding, at) => (
        <li key={at} className="split">
          <span className="muted small number">{finding.line ? `Line ${finding.line}` : 'The note'}</span>
          <FindingText scope={scope} finding={finding} />
        </li>
      ))}
    </ul>
  );
}

export function Findings() {
  const lints = useLints();
  // The shared lint's jobs are those of the user `admin`, and nobody else can read them.
  const ownsShared = useMe().id === 'admin';
  return (
    <Loaded read={lints}>
      {(found) => (
        <>
          <Report title="In your notes" lint={found.private} config="memoryLint()" />
          {ownsShared && (
            <Report title="In the shared notes" lint={found.shared} config="memoryLint({ scope: 'shared' })" />
          )}
        </>
      )}
    </Loaded>
  );
}

function Report({ title, lint, config }: { title: string; lint: Lint | undefined; config: string }) {
  const me = useMe();
  const [shown, setShown] = useState(NOTES_AT_A_TIME);
  // With no user named, an admin would start it for everyone.
  const run = useAction((id: string) => api.post('/agents/:id/trigger', { params: { id }, body: { user: me.id } }));
  if (!lint)
    return (
      <Section title={title}>
        <Empty icon={ScanSearch} title="No lint has run on them">
          The memory lint finds dead links, duplicates, contradictions and expired facts. It needs <code>{config}</code>{' '}
          among the config's agents. Then wait for its schedule, or run it from <Link href="/agents">Agents</Link>.
        </Empty>
      </Section>
    );

  const { scope, agent, jobId, at, notes, findings, omitted, unreviewed } = lint;
  const { nextAt, lastPass } = agent.mine ?? {};
  const later = lastPass?.id === jobId ? undefined : lastPass;
  const isRunning = run.isPending || later?.status === 'running';
  const groups = [...byPath(findings)];
  return (
    <Section
      title={title}
      actions={
        <Button disabled={isRunning} onClick={() => run.mutate(agent.id)}>
          {isRunning ? 'Checking…' : 'Check now'}
        </Button>
      }
    >
      <p className="muted">
        <Link href={path`/jobs/${jobId}`}>{agent.id}</Link> checked {counted(notes, 'note')} <Time at={at} />.
        {nextAt && Date.parse(nextAt) > Date.parse(at) + 60_000 && (
          <>
            {' '}
            It looks again <Time at={nextAt} />.
          </>
        )}
        {!agent.model
          ? ' It has no model, so it finds no contradictions or expired facts.'
          : unreviewed > 0 && ` Its model has yet to read ${unreviewed.toLocaleString()} of them.`}
      </p>
      <Failure error={run.error} />
      {run.data && run.data.outcome !== 'started' && (
        <Notice tone="neutral" role="status">
          {run.data.outcome === 'nothing_to_do' ? 'Nothing has changed since.' : <Message>{run.data.message}</Message>}
        </Notice>
      )}
      {later?.status === 'failed' && (
        <Notice tone="warn">
          <Link href={path`/jobs/${later.id}`}>Its last pass</Link> failed, so this may be out of date.
        </Notice>
      )}
      {groups.length === 0 ? (
        <Empty icon={CircleCheck} title="It found nothing wrong" />
      ) : (
        <ul className="card list">
          {groups.slice(0, shown).map(([note, own]) => (
            <li key={note} className="stack tight">
              <h3>
                <Link href={noteHref({ scope, path: note })}>
                  <Text>{note}</Text>
                </Link>
              </h3>
              <FindingList scope={scope} findings={own} />
            </li>
          ))}
        </ul>
      )}
      <More
        pages={{
          hasNextPage: groups.length > shown,
          isFetchingNextPage: false,
          fetchNextPage: () => setShown(shown + NOTES_AT_A_TIME),
        }}
      />
      {omitted > 0 && <p className="muted">There are {omitted.toLocaleString()} more than it can list.</p>}
    </Section>
  );
}
