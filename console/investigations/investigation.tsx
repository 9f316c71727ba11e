import { ChevronLeft, ChevronRight } from 'lucide-react';
import { useMemo, useState } from 'react';
import { capitalize } from '../../core/kernel/base/text.js';
import type { Step } from '../../core/investigations/labels.js';
import { accountOf, HEADINGS, isDefaultSummary } from '../../core/investigations/wording/account.js';
import { namesIn, type Names } from '../../core/investigations/wording/names.js';
import { standingInWords } from '../../core/investigations/wording/phrases.js';
import { reportOf } from '../../core/investigations/wording/progress.js';
import type { Job } from '../../core/kernel/jobs/jobs.js';
import type { LogEntry } from '../../core/kernel/jobs/log.js';
import { Button } from '../ui/controls.js';
import { Fact, Facts, Section } from '../ui/layout.js';
import { whole } from '../ui/numbers.js';
import { Badge } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { Chart } from './chart.js';
import { Sample, Verdict } from './marks.js';
import { changesOf, isConfirmed, seriesOf, type Series } from './series.js';
import { decisionOf, StepReasons } from './step.js';
import './investigation.css';

type Props = { job: Job; entries: LogEntry[] };

export function Summary({ job, entries }: Props) {
  const account = useMemo(() => accountOf(job, entries), [job, entries]);
  const { stop } = reportOf(job);
  return (
    <div className="jobs-account">
      <Section
        title="Summary"
        card
        actions={stop && stop !== 'objective_complete' && <Badge tone="warn">Stopped early</Badge>}
      >
        <Facts>
          {HEADINGS.map(([part, heading]) => (
            <Fact key={part} name={heading} text={account[part]} />
          ))}
        </Facts>
      </Section>
    </div>
  );
}

export function Investigation({ job, entries }: Props) {
  const steps = useMemo(() => entries.filter((entry) => entry.type === 'step'), [entries]);
  const names = useMemo(() => namesIn(steps, reportOf(job)), [steps, job]);
  const { summary } = reportOf(job);
  return (
    <>
      {typeof summary === 'string' && !isDefaultSummary(summary, reportOf(job)) && (
        <Section title="Full report" card>
          <Text>{summary}</Text>
        </Section>
      )}
      <Confidence steps={steps} names={names} />
    </>
  );
}

function Confidence({ steps, names }: { steps: Step[]; names: Names }) {
  const series = useMemo(() => seriesOf(steps), [steps]);
  // Show the latest step until the user picks one.
  const [chosen, choose] = useState<number>();
  const [first, last] = [steps[0], steps.at(-1)];
  if (!first || !last) return null;
  const step = steps.find((each) => each.step === chosen) ?? last;
  const title = `Step ${step.step}: ${decisionOf(step, names)}`;
  return (
    <Section title="How likely each problem seemed" card actions={<Key />}>
      <Chart
        series={series}
        first={first.step}
        last={last.step}
        chosen={step.step}
        description={title}
        onChoose={choose}
      />
      <Legend series={series} step={step.step} names={names} />
      <History series={series} names={names} />
      <div className="stack divided jobs-step" role="group" aria-label="The chosen step">
        <div className="line jobs-pair">
          <Text as="h3">{title}</Text>
          <div className="row">
            <Button aria-label="Previous step" disabled={step === first} onClick={() => choose(step.step - 1)}>
              <ChevronLeft />
            </Button>
            <Button aria-label="Next step" disabled={step === last} onClick={() => choose(step.step + 1)}>
              <ChevronRight />
            </Button>
          </div>
        </div>
        <StepReasons step={step} names={names} />
      </div>
    </Section>
  );
}

function Key() {
  return ['Confirmed', 'Ruled out'].map((verdict) => (
    <span key={verdict} className="line jobs-key muted small" aria-hidden>
      <svg width={16} height={16}>
        <Verdict style={undefined} x={8} y={8} isConfirmed={verdict === 'Confirmed'} />
      </svg>
      {verdict}
    </span>
  ));
}

function Legend({ series, step, names }: { series: Series[]; step: number; names: Names }) {
  const itemsOf = (some: Series[]) =>
    some.map(({ name, style, points }) => {
      const point = points.find((each) => each.step === step);
      return (
        <li key={name}>
          <Sample style={style} />
          <Text>{names.problem(name)}</Text>
          {!point ? (
            <span className="muted">Not suspected</span>
          ) : point.standing === 'open' ? (
            <span className="number">{standingInWords(point)}</span>
          ) : (
            <Badge tone={isConfirmed(point) ? 'good' : 'neutral'}>{capitalize(standingInWords(point))}</Badge>
          )}
        </li>
      );
    });
  const faint = series.filter(({ style }) => style === undefined);
  return (
    <>
      <ul className="plain jobs-legend small" aria-label={`Possible problems at step ${step}`}>
        {itemsOf(series.filter(({ style }) => style !== undefined))}
      </ul>
      {faint.length > 0 && (
        <details className="small">
          <summary>{whole(faint.length)} more, drawn faintly</summary>
          <ul className="plain jobs-legend">{itemsOf(faint)}</ul>
        </details>
      )}
    </>
  );
}

/** The chart in words. */
function History({ series, names }: { series: Series[]; names: Names }) {
  return (
    <ul className="unseen-label" aria-label="How each likelihood changed">
      {series.map((each) => {
        const changes = changesOf(each).map((point) => `${standingInWords(point)} at step ${point.step}`);
        return (
          <li key={each.name}>
            <Text>{`${names.problem(each.name)}: ${changes.join(', ') || 'never suspected'}`}</Text>
          </li>
        );
      })}
    </ul>
  );
}
