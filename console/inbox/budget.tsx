import { useState, type ReactNode } from 'react';
import type { Budget } from '../../core/kernel/jobs/budgets.js';
import { useApi } from '../api/hooks.js';
import { Button, Field, Form } from '../ui/controls.js';
import { Loaded } from '../ui/states.js';
import type { AnswerProps } from './answer.js';
import { NumberInput } from './number-input.js';

const LIMITS = [
  ['maxTurns', 'Turns'],
  ['maxTokens', 'Tokens'],
  ['maxCostUsd', 'Cost, in dollars'],
  ['maxWorkTime', 'Working time, such as 30m'],
] as const;

/** New totals for a job's limits: only those that were changed. `showsAll` offers the limits that it does not have yet. */
export function useBudgetFields(budget: Budget, { showsAll = false } = {}) {
  const [typed, setTyped] = useState<Partial<Record<keyof Budget, string>>>({});
  const changed = LIMITS.flatMap(([name]) => {
    const text = typed[name]?.trim();
    return text && text !== String(budget[name]) ? [[name, name === 'maxWorkTime' ? text : Number(text)]] : [];
  });
  const fields = (
    <div className="columns limits">
      {LIMITS.filter(([name]) => showsAll || budget[name] !== undefined).map(([name, title]) => (
        <Field key={name} label={title}>
          {(props) => {
            const initial = String(budget[name] ?? '');
            const input = {
              ...props,
              placeholder: 'No limit',
              required: initial !== '',
              value: typed[name] ?? initial,
            };
            const set = (value: string) => setTyped({ ...typed, [name]: value });
            if (name === 'maxWorkTime') return <input {...input} onChange={({ target }) => set(target.value)} />;
            return (
              <NumberInput
                {...input}
                initial={initial}
                min={0}
                step={name === 'maxCostUsd' ? 'any' : 1}
                onChange={set}
              />
            );
          }}
        </Field>
      ))}
    </div>
  );
  return { fields, totals: Object.fromEntries(changed) as Budget, isChanged: changed.length > 0 };
}

type RaiseProps = AnswerProps & { children: ReactNode };

export function RaiseBudget(props: RaiseProps) {
  return (
    <Loaded read={useApi('/jobs/:id', { params: { id: props.approval.jobId } })}>
      {({ budget }) => <RaiseForm {...props} budget={budget} />}
    </Loaded>
  );
}

function RaiseForm({ budget, isBusy, onAnswer, children }: RaiseProps & { budget: Budget }) {
  // After the form gets the focus, a change made elsewhere no longer replaces its values.
  const [held, setHeld] = useState<Budget>();
  const { fields, totals, isChanged } = useBudgetFields(held ?? budget);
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
