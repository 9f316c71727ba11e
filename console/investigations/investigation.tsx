import { ChevronLeft, ChevronRight } from 'lucide-react';
import { useMemo, useState } from 'react';
import type { Receipt, Report } from '../../core/investigations/receipts.js';
import type { Job } from '../../core/kernel/jobs/jobs.js';
import { isRecord } from '../../core/kernel/base/json.js';
import type { LogEntry } from '../../core/kernel/jobs/log.js';
import { Button } from '../ui/controls.js';
import { Section } from '../ui/layout.js';
import { Badge, labelOf } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { Chart } from './chart.js';
import { Sample, Verdict } from './marks.js';
import { changesOf, isConfirmed, percent, seriesOf, type Series } from './series.js';
import { decisionOf, StepReasons } from './step.js';
import './investigation.css';

export function Investigation({ job, entries }: { job: Job; entries: LogEntry[] }) {
  const steps = useMemo(() => entries.filter((entry) => entry.type === 'step'), [entries]);
  const report = isRecord(job.output) ? (job.output as Partial<Report>) : {};
  return (
    <>
      {typeof report.summary === 'string' && (
        <Section
          title="Summary"
          card
          actions={report.stop && report.stop !== 'objective_complete' && <Badge tone="warn">Halted</Badge>}
        >
          <Text>{report.summary}</Text>
        </Section>
      )}
      <Confidence steps={steps} described={report.hypotheses} />
    </>
  );
}

function Confidence({ steps, described }: { steps: Receipt[]; described?: Report['hypotheses'] }) {
  const series = useMemo(() => seriesOf(steps), [steps]);
  // Show the latest step until the user picks one.
  const [chosen, choose] = useState<number>();
  const [first, last] = [steps[0], steps.at(-1)];
  if (!first || !last) return null;
  const step = steps.find((each) => each.step === chosen) ?? last;
  const title = `Step ${step.step}: ${decisionOf(step)}`;
  const descriptions = new Map(described?.map(({ hypothesis, description }) => [hypothesis, description]));
  return (
    <Section title="Confidence by step" card actions={<Key />}>
      <Chart
        series={series}
        first={first.step}
        last={last.step}
        chosen={step.step}
        description={title}
        onChoose={choose}
      />
      <Legend series={series} step={step.step} descriptions={descriptions} />
      <History series={series} />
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
        <StepReasons step={step} />
      </div>
    </Section>
  );
}

function Key() {
  return ['Confirmed', 'Rejected'].map((verdict) => (
    <span key={verdict} className="line jobs-key muted small" aria-hidden>
      <svg width={16} height={16}>
        <Verdict style={undefined} x={8} y={8} isConfirmed={verdict === 'Confirmed'} />
      </svg>
      {verdict}
    </span>
  ));
}

function Legend({ series, step, descriptions }: { series: Series[]; step: number; descriptions: Map<string, string> }) {
  const itemsOf = (some: Series[]) =>
    some.map(({ name, style, points }) => {
      const point = points.find((each) => each.step === step);
      return (
        <li key={name} title={descriptions.get(name)}>
          <Sample style={style} />
          <Text>{name}</Text>
          {!point ? (
            <span className="muted">Not raised</span>
          ) : point.standing === 'open' ? (
            <span className="number">{percent(point.confidence)}</span>
          ) : (
            <Badge tone={isConfirmed(point) ? 'good' : 'neutral'}>{labelOf(point.standing)}</Badge>
          )}
        </li>
      );
    });
  const faint = series.filter(({ style }) => style === undefined);
  return (
    <>
      <ul className="plain jobs-legend small" aria-label={`Hypotheses at step ${step}`}>
        {itemsOf(series.filter(({ style }) => style !== undefined))}
      </ul>
      {faint.length > 0 && (
        <details className="small">
          <summary>{faint.length} more, drawn faintly</summary>
          <ul className="plain jobs-legend">{itemsOf(faint)}</ul>
        </details>
      )}
    </>
  );
}

/** The chart in words. */
function History({ series }: { series: Series[] }) {
  return (
    <ul className="unseen-label" aria-label="How confidence changed">
      {series.map((each) => {
        const changes = changesOf(each).map(
          ({ step, standing, confidence }) => `${standing === 'open' ? percent(confidence) : standing} at step ${step}`,
        );
        return <li key={each.name}>{`${each.name}: ${changes.join(', ') || 'never raised'}`}</li>;
      })}
    </ul>
  );
}
