import { useState, type ReactNode } from 'react';
import { toMs } from '../../core/kernel/base/durations.js';
import type { Budget, Spend } from '../../core/kernel/jobs/budgets.js';
import type { Job } from '../../core/kernel/jobs/jobs.js';
import { useApi } from '../api/hooks.js';
import { Button, Field, Form } from '../ui/controls.js';
import { dollars, whole } from '../ui/numbers.js';
import { Loaded } from '../ui/states.js';
import { duration } from '../ui/time.js';
import { useUnsaved } from '../ui/unsaved.js';
import type { AnswerProps } from './answer.js';
import { NumberInput } from './number-input.js';

const LIMITS = [
  { name: 'maxTurns', title: 'Turns', counts: 'turns', format: whole },
  { name: 'maxTokens', title: 'Tokens', counts: 'tokens', format: whole },
  { name: 'maxCostUsd', title: 'Cost, in dollars', counts: 'costUsd', format: dollars },
  {
    name: 'maxWorkTime',
    title: 'Working time, such as 30m',
    counts: 'workMs',
    format: (ms: number) => duration(ms, 2),
  },
] as const;

interface BudgetOptions {
  /** Also offers the limits that the job does not have yet. */
  showsAll?: boolean;
  /** What the job has spent. The form shows it, and cannot be sent until every limit is above it. */
  spent?: Spend;
}

/** New totals for a job's limits: only those that were changed. */
export function useBudgetFields(budget: Budget, { showsAll = false, spent }: BudgetOptions = {}) {
  const [typed, setTyped] = useState<Partial<Record<keyof Budget, string>>>({});
  const changed = LIMITS.flatMap(({ name }) => {
    const text = typed[name]?.trim();
    return text && text !== String(budget[name]) ? [[name, name === 'maxWorkTime' ? text : Number(text)]] : [];
  });
  const fields = (
    <div className="columns uneven limits">
      {LIMITS.filter(({ name }) => showsAll || budget[name] !== undefined).map((limit) => (
        <LimitField
          key={limit.name}
          limit={limit}
          initial={String(budget[limit.name] ?? '')}
          typed={typed[limit.name]}
          spent={spent?.[limit.counts]}
          onChange={(value) => setTyped({ ...typed, [limit.name]: value })}
        />
      ))}
    </div>
  );
  return { fields, totals: Object.fromEntries(changed) as Budget, isChanged: changed.length > 0 };
}

interface LimitFieldProps {
  limit: (typeof LIMITS)[number];
  initial: string;
  typed: string | undefined;
  spent: number | undefined;
  onChange: (value: string) => void;
}

function LimitField({ limit: { name, title, format }, initial, typed, spent, onChange }: LimitFieldProps) {
  const value = typed ?? initial;
  const total = name === 'maxWorkTime' ? toMs(value.trim()) : Number(value || Number.NaN);
  const used = spent === undefined ? undefined : `${format(spent)} spent so far.`;
  const problem = spent !== undefined && total <= spent ? `${used} The job needs a higher limit to go on.` : '';
  return (
    <Field label={title} hint={problem ? <strong className="limit-reached">{problem}</strong> : used}>
      {(props) => {
        const input = {
          ...props,
          ref: (element: HTMLInputElement | null) => element?.setCustomValidity(problem),
          'aria-invalid': problem !== '',
          placeholder: 'No limit',
          required: initial !== '',
          value,
        };
        if (name === 'maxWorkTime')
          return <input {...input} maxLength={30} onChange={({ target }) => onChange(target.value)} />;
        return (
          <NumberInput
            {...input}
            initial={initial}
            min={0}
            step={name === 'maxCostUsd' ? 'any' : 1}
            onChange={onChange}
          />
        );
      }}
    </Field>
  );
}

type RaiseProps = AnswerProps & { children: ReactNode };

export function RaiseBudget(props: RaiseProps) {
  return (
    <Loaded read={useApi('/jobs/:id', { params: { id: props.approval.jobId } })}>
      {(job) => <RaiseForm {...props} job={job} />}
    </Loaded>
  );
}

function RaiseForm({ job: { agent, budget, usage }, isBusy, isSent, onAnswer, children }: RaiseProps & { job: Job }) {
  // After the form gets the focus, a change made elsewhere no longer replaces its values.
  const [held, setHeld] = useState<Budget>();
  const { fields, totals, isChanged } = useBudgetFields(held ?? budget, { spent: usage });
  useUnsaved(`your new budget for ${agent}`, isChanged && !isSent);
  return (
    <Form onFocus={() => setHeld(held ?? budget)} onSubmit={() => onAnswer({ kind: 'update_budget', ...totals })}>
      {fields}
      <div className="row answers">
        <Button type="submit" look="primary" data-key="a" disabled={isBusy || !isChanged}>
          Raise and go on
        </Button>
        {children}
      </div>
    </Form>
  );
}
