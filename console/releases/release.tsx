import type { WholeRelease } from '../../core/releases/contracts.js';
import { useApi } from '../api/hooks.js';
import { path } from '../ui/links.js';
import { Page, Section } from '../ui/layout.js';
import { Loaded } from '../ui/states.js';
import { Block, Diff, Text } from '../ui/text.js';
import { Time } from '../ui/time.js';
import { SwitchButton, useDiff } from './activate.js';
import { Activations } from './activations.js';
import { CheckScores, ProbationCard } from './scores.js';
import { originOf, ReleaseBadges, ReleaseLink, StandingNotice } from './standing.js';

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
  const { agent, id, files, standing, repair, probation } = release;
  const diff = useDiff(agent, id);
  return (
    <>
      {standing.removal && <StandingNotice agent={agent} of={standing} subject="This release" />}
      <Loaded read={diff}>
        {({ from, diff: text }) =>
          from && (
            <Section title="What it changed" card>
              <p className="muted small">
                Compared with <ReleaseLink agent={agent} id={from} />, which it replaced
                {from === standing.activeRelease && ' and which is active again'}.
              </p>
              <Diff>{text.trimEnd()}</Diff>
            </Section>
          )
        }
      </Loaded>
      {repair?.scores && (
        <div className="columns">
          <CheckScores scores={repair.scores} agent={agent} parent={repair.previous} />
          {probation && <ProbationCard probation={probation} standing={standing} />}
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
      <Activations agent={agent} release={id} />
    </>
  );
}
