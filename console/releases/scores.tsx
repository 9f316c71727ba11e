import type { Scores } from '../../core/releases/scores.js';
import type { Probation } from '../../core/releases/contracts.js';
import { Meter, NumberTable, Section } from '../ui/layout.js';
import { counted } from '../ui/numbers.js';
import { Badge, labelOf, type Tone } from '../ui/states.js';
import { Text } from '../ui/text.js';

type Trials = Pick<Scores['hidden'], 'current' | 'candidate' | 'of'>;

export function totalsOf({ cases, hidden }: Scores): Trials {
  const total = (field: keyof Trials) => cases.reduce((sum, row) => sum + row[field], hidden[field]);
  return { current: total('current'), candidate: total('candidate'), of: total('of') };
}

export function CheckScores({ scores }: { scores: Scores }) {
  const { cases, hidden } = scores;
  return (
    <Section title="Check scores" card>
      <NumberTable label="Check scores" columns={['Trials passed', 'Parent', 'This release']}>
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
      <td>
        {current} of {of}
      </td>
      <td>
        {candidate > current && <Badge tone="good">Better</Badge>}
        {candidate < current && <Badge tone="bad">Worse</Badge>} {candidate} of {of}
      </td>
    </tr>
  );
}

const PROBATIONS: Record<string, [Tone, string] | undefined> = {
  watching: ['warn', 'If too many go wrong, it is rolled back at once.'],
  passed: ['good', 'It did no worse than is allowed.'],
  failed: ['bad', 'Too many went wrong, so it was rolled back.'],
  superseded: ['neutral', 'Another release was activated before the end.'],
};

export function ProbationCard({ probation: { status, parent, allowed, seen } }: { probation: Probation }) {
  const [tone, words = ''] = PROBATIONS[status] ?? ['neutral'];
  return (
    <Section title="Probation" actions={<Badge tone={tone}>{labelOf(status)}</Badge>} card>
      <Meter label="Jobs watched" value={seen.jobs} max={allowed.jobs} />
      <p className="muted small">
        {seen.jobs} of {counted(allowed.jobs, 'job')} watched. {words}
      </p>
      <NumberTable label="Probation" columns={['Jobs', 'Parent', 'Allowed', 'Seen']}>
        <tbody>
          {(['failed', 'troubled'] as const).map((name) => (
            <tr key={name}>
              <th scope="row">{name === 'failed' ? 'Failed' : 'With trouble'}</th>
              <td>
                {parent[name]} of {parent.jobs}
              </td>
              <td>{allowed[name] < allowed.jobs ? allowed[name] : 'Any'}</td>
              <td>{seen[name]}</td>
            </tr>
          ))}
        </tbody>
      </NumberTable>
    </Section>
  );
}
