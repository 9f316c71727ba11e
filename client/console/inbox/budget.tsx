import { useState, type ReactNode } from 'react';
import type { Budget } from '../../../core/budgets.js';
import type { Job } from '../../../core/jobs.js';
import { useApi } from '../api/hooks.js';
import { path } from '../api/requests.js';
import { Button, Field, Form } from '../ui/controls.js';
import { Loaded } from '../ui/states.js';
import type { AnswerProps } from './answering.js';

const LIMITS = [
  ['maxTurns', 'Turns'],
  ['maxTokens', 'Tokens'],
  ['maxCostUsd', 'Cost, in dollars'],
  ['maxWorkTime', 'Working time, such as 30m'],
] as const;

interface BudgetFormProps {
  budget: Budget;
  /** Whether to offer the limits that the job does not have yet. */
  showsAll?: boolean;
  label: string;
  isBusy: boolean;
  onSubmit: (totals: Budget) => void;
  children?: ReactNode;
}

/** New totals for a job's limits. Only those that were changed are sent. */
export function BudgetForm({ budget, showsAll, label, isBusy, onSubmit, children }: BudgetFormProps) {
  const [typed, setTyped] = useState<Partial<Record<keyof Budget, string>>>({});
  const changed = LIMITS.flatMap(([name]) => {
    const text = typed[name]?.trim();
    return text && text !== String(budget[name]) ? [[name, name === 'maxWorkTime' ? text : Number(text)]] : [];
  });
  return (
    <Form onSubmit={() => onSubmit(Object.fromEntries(changed) as Budget)}>
      <div className="columns limits">
        {LIMITS.filter(([name]) => showsAll || budget[name] !== undefined).map(([name, title]) => (
          <Field key={name} label={title}>
            {(props) => (
              <input
                {...props}
                {...(name !== 'maxWorkTime' && { type: 'number', min: 0, step: name === 'maxCostUsd' ? 'any' : 1 })}
                placeholder="No limit"
                required={budget[name] !== undefined}
                value={typed[name] ?? budget[name] ?? ''}
                onChange={({ target }) => setTyped({ ...typed, [name]: target.value })}
              />
            )}
          </Field>
        ))}
      </div>
      <div className="row answers">
        <Button type="submit" look="primary" data-key="a" disabled={isBusy || changed.length === 0}>
          {label}
        </Button>
        {children}
      </div>
    </Form>
  );
}

export function RaiseBudget({ approval, isBusy, onAnswer, children }: AnswerProps & { children: ReactNode }) {
  return (
    <Loaded read={useApi<Job>(path`/jobs/${approval.jobId}`)}>
      {({ budget }) => (
        <BudgetForm
          budget={budget}
          label="Raise and go on"
          isBusy={isBusy}
          onSubmit={(totals) => onAnswer({ kind: 'update_budget', ...totals })}
        >
          {children}
        </BudgetForm>
      )}
    </Loaded>
  );
}
