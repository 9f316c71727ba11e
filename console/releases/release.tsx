import { Link } from 'wouter';
import type { WholeRelease } from '../../core/releases/contracts.js';
import { useApi, usePages } from '../api/hooks.js';
import { path } from '../ui/links.js';
import { Page, Section } from '../ui/layout.js';
import { Loaded, More } from '../ui/states.js';
import { Block, Diff, Text } from '../ui/text.js';
import { Time } from '../ui/time.js';
import { Activations, originOf, ReleaseBadges, repairOf } from './list.js';
import { CheckScores, ProbationCard } from './scores.js';
import { SwitchButton, useDiff } from './activate.js';

export function ReleasePage({ agent, id }: { agent: string; id: string }) {
  const read = useApi('/agents/:id/releases/:release', { params: { id: agent, release: id } });
  const release = read.data;
  return (
    <Page
      title={`Release of ${agent}`}
      back={{ href: path`/maintenance/releases?agent=${agent}`, label: 'Releases' }}
      badge={release && <ReleaseBadges of={release} />}
      actions={release && <SwitchButton release={release} />}
      about={
        release && (
          <>
            <code className="text">{release.id}</code> · {originOf(release)} · <Time at={release.createdAt} />
          </>
        )
      }
    >
      <Loaded read={read}>{(found) => <Details release={found} />}</Loaded>
    </Page>
  );
}

function Details({ release }: { release: WholeRelease }) {
  const { agent, id, files } = release;
  const diff = useDiff(agent, id);
  const activations = usePages('/agents/:id/activations', { params: { id: agent }, query: { limit: 200 } });
  const own = activations.data?.filter((each) => each.release === id) ?? [];
  const repair = repairOf(release, own);
  return (
    <>
      <Loaded read={diff}>
        {({ from, diff: text }) =>
          from && (
            <Section
              title="What changed"
              actions={
                <span className="muted small">
                  From{' '}
                  <Link className="mono text" href={path`/maintenance/releases/${agent}/${from}`}>
                    {from}
                  </Link>
                </span>
              }
              card
            >
              <Diff>{text.trimEnd()}</Diff>
            </Section>
          )
        }
      </Loaded>
      {repair?.scores && (
        <div className="columns">
          <CheckScores scores={repair.scores} />
          {repair.probation && <ProbationCard probation={repair.probation} />}
        </div>
      )}
      <Section title="Files">
        <ul className="card list" aria-label="Files">
          {Object.entries(files).map(([name, text]) => (
            <li key={name}>
              <details className="maintenance-file" open={name === 'instructions.md'}>
                <Text as="summary" className="mono">
                  {name}
                </Text>
                <Block>{text}</Block>
              </details>
            </li>
          ))}
        </ul>
      </Section>
      <Section title="Activations">
        <Loaded read={activations}>{() => own.length > 0 && <Activations items={own} />}</Loaded>
        <More pages={activations} />
      </Section>
    </>
  );
}
