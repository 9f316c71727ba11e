import { useState } from 'react';
import type { AgentStatus } from '../../core/passes/settings.js';
import { Choice, Field } from '../ui/controls.js';

export type Schedule = NonNullable<AgentStatus['schedule']>;

const DAYS: Record<string, string | undefined> = { '*': 'Every day', '1-5': 'Weekdays' };

export function describeSchedule(schedule: Schedule): string {
  if ('every' in schedule) return `Every ${schedule.every}`;
  const [, minute = '', hour = '', days = ''] = /^(\d\d?) (\d\d?) \* \* (\S+)$/.exec(schedule.cron) ?? [];
  const named = DAYS[days];
  return named ? `${named} at ${hour.padStart(2, '0')}:${minute.padStart(2, '0')}` : `Cron ${schedule.cron}`;
}

/** A schedule's form fields and their value. Switching between interval and cron keeps what was typed in each. */
export function useScheduleFields(first: Schedule | null, hints: { every: string; cron: string }) {
  const [kind, setKind] = useState<'every' | 'cron'>(first && 'cron' in first ? 'cron' : 'every');
  const [typed, setTyped] = useState({ every: '', cron: '', ...first });
  const text = typed[kind].trim();
  const schedule: Schedule = kind === 'every' ? { every: text } : { cron: text };
  const fields = (
    <>
      <div className="row agents-kinds" role="radiogroup" aria-label="Kind of schedule">
        <Choice type="radio" name="kind" checked={kind === 'every'} onChange={() => setKind('every')}>
          At an interval
        </Choice>
        <Choice type="radio" name="kind" checked={kind === 'cron'} onChange={() => setKind('cron')}>
          At set times
        </Choice>
      </div>
      <Field label={kind === 'every' ? 'Every' : 'Cron expression'} hint={hints[kind]}>
        {(props) => (
          <input
            {...props}
            required
            autoCapitalize="none"
            spellCheck={false}
            value={typed[kind]}
            onChange={({ target }) => setTyped({ ...typed, [kind]: target.value })}
          />
        )}
      </Field>
    </>
  );
  return { schedule, fields };
}
