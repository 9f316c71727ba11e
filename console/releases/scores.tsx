import type { Scores } from '../../core/releases/scores.js';
import type { Probation, Standing } from '../../core/releases/contracts.js';
import { isActive } from '../../core/releases/standing.js';
import { Meter, NumberTable, Section } from '../ui/layout.js';
import { counted, whole } from '../ui/numbers.js';
import { Badge, labelOf, type Tone } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { ReleaseLink } from './standing.js';

type Trials = Pick<Scores['hidden'], 'current' | 'candidate' | 'of'>;

export function totalsOf({ cases, hidden }: Scores): Trials {
  const total = (field: keyof Trials) => cases.reduce((sum, row) => sum + row[field], hidden[field]);
  return { current: total('current'), candidate: total('candidate'), of: total('of') };
}

const outOf = (count: number, all: number) => `${whole(count)} of ${whole(all)}`;

export function CheckScores({ scores, agent, parent }: { scores: Scores; agent: string; parent: string | null }) {
  const { cases, hidden } = scores;
  return (
    <Section title="Check scores" card>
      {parent && (
        <p className="muted small">
          Measured when it was made. “Before” is <ReleaseLink agent={agent} id={parent} />, the release that it was made
          from.
        </p>
      )}
      <NumberTable label="Check scores" columns={['Trials passed', 'Before', 'This release']}>
        <tbody>
          {cases.map((each) => (
            <ScoreRow key={each.name} {...each} />
          ))}
          {hidden.cases > 0 && <ScoreRow {...hidden} name={counted(hidden.cases, 'hidden check')} />}
        </tbody>
        <tfoot>
          <ScoreRow {...totalsOf(scores)} name="In all" />
        </tfoot>
      </NumberTable>
    </Section>
  );
}

function ScoreRow({ name, current, candidate, of }: Trials & { name: string }) {
  return (
    <tr>
      <th scope="row">
        <Text>{name}</Text>
      </th>
      <td>{outOf(current, of)}</td>
      <td>
        {candidate > current && <Badge tone="good">Better</Badge>}
        {candidate < current && <Badge tone="bad">Worse</Badge>} {outOf(candidate, of)}
      </td>
    </tr>
  );
}

const PROBATIONS: Record<string, [Tone, string, string] | undefined> = {
  watching: ['warn', 'Under way', 'If too many go wrong, it is rolled back at once.'],
  passed: ['good', 'Passed', 'They did no worse than is allowed.'],
  failed: ['bad', 'Failed', 'Too many went wrong, so it was rolled back.'],
  superseded: ['neutral', 'Ended early', 'It neither passed nor failed.'],
};

/** What has happened since, where the probation's result alone would suggest otherwise. */
function sequelOf({ status }: Probation, standing: Standing): string {
  if (!isActive(standing))
    return status === 'passed' ? `It was ${standing.removal?.isRollback ? 'rolled back' : 'replaced'} later.` : '';
  if (status === 'failed') return 'It has been activated again since, without probation.';
  return status === 'superseded' ? 'It is now active without probation.' : '';
}

export function ProbationCard({ probation, standing }: { probation: Probation; standing: Standing }) {
  const { status, parent, allowed, seen } = probation;
  const [tone, label, words = ''] = PROBATIONS[status] ?? ['neutral', labelOf(status)];
  return (
    <Section title="Probation" actions={<Badge tone={tone}>{label}</Badge>} card>
      <Meter label="Jobs watched" value={seen.jobs} max={allowed.jobs} />
      <p className="muted small">
        {whole(seen.jobs)} of {counted(allowed.jobs, 'job')} watched. {words} {sequelOf(probation, standing)} “Before”
        is the last jobs of the release that it was made from.
      </p>
      <NumberTable label="Probation" columns={['Jobs', 'Before', 'Allowed', 'This release']}>
        <tbody>
          {(['failed', 'troubled'] as const).map((name) => (
            <tr key={name}>
              <th scope="row">{name === 'failed' ? 'Failed' : 'With trouble'}</th>
              <td>{outOf(parent[name], parent.jobs)}</td>
              <td>{allowed[name] < allowed.jobs ? whole(allowed[name]) : 'Any'}</td>
              <td>{whole(seen[name])}</td>
            </tr>
          ))}
        </tbody>
      </NumberTable>
    </Section>
  );
}
