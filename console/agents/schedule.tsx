import { useState } from 'react';
import type { AgentStatus } from '../../core/passes/settings.js';
import { Button, Choice, TextField } from '../ui/controls.js';
import { Confirm } from '../ui/dialogs.js';
import { useChange, type AgentProps } from './queries.js';

export type Schedule = NonNullable<AgentStatus['schedule']>;

const DAYS: Record<string, string | undefined> = { '*': 'Every day', '1-5': 'Weekdays' };

/** `zone` is the time zone in which set times are read. Without it, that is each user's own. */
export function describeSchedule(schedule: Schedule, zone: string | undefined): string {
  if ('every' in schedule) return `Every ${schedule.every}`;
  const [, minute = '', hour = '', days = ''] = /^(\d\d?) (\d\d?) \* \* (\S+)$/.exec(schedule.cron) ?? [];
  const named = DAYS[days];
  const when = named ? `${named} at ${hour.padStart(2, '0')}:${minute.padStart(2, '0')}` : `Cron ${schedule.cron}`;
  return `${when}, ${inZone(zone)}`;
}

function inZone(zone: string | undefined): string {
  return zone ? `${zone.replaceAll('_', ' ')} time` : "in each user's time zone";
}

/** The zone of the schedule that an admin sets. Undefined if each user has passes of their own. */
export function everyonesZone({ scope, scheduleTimeZone }: AgentStatus): string | undefined {
  return scope === 'instance' ? scheduleTimeZone : undefined;
}

type ScheduleDialogProps = AgentProps & { whose: 'mine' | 'everyone'; onClose: () => void };

/** Changes the user's own schedule, or everyone's. Switching between interval and cron keeps what was typed in each. */
export function ScheduleDialog({ agent, whose, onClose }: ScheduleDialogProps) {
  const { mutate, isPending, error } = useChange(agent, whose, onClose);
  const isMine = whose === 'mine';
  const first = (isMine && agent.mine?.schedule) || agent.schedule;
  const [kind, setKind] = useState<'every' | 'cron'>(first && 'cron' in first ? 'cron' : 'every');
  const [typed, setTyped] = useState({ every: '', cron: '', ...first });
  const text = typed[kind].trim();
  const hints = {
    every: isMine ? 'A minute or more, such as 15m, 2h or 1d.' : 'Such as 15m, 2h or 1d.',
    cron: `Five fields, such as 0 7 * * 1-5, ${inZone(isMine ? agent.scheduleTimeZone : everyonesZone(agent))}.`,
  };
  const isSet = isMine
    ? agent.mine?.schedule
    : JSON.stringify(agent.schedule) !== JSON.stringify(agent.configured.schedule);
  const reset = isSet && (
    <Button look="quiet" disabled={isPending} onClick={() => mutate({ schedule: null })}>
      {isMine ? "Use everyone's" : "Use the config's"}
    </Button>
  );
  return (
    <Confirm
      {...{ error, onClose }}
      title={`${isMine ? 'Your' : "Everyone's"} schedule for ${agent.id}`}
      label="Save"
      isBusy={isPending}
      onSubmit={() => mutate({ schedule: kind === 'every' ? { every: text } : { cron: text } })}
      other={reset}
    >
      {!isMine && <p className="muted">It takes effect at once, and outlasts deploys.</p>}
      <div className="row agents-kinds" role="radiogroup" aria-label="Kind of schedule">
        <Choice type="radio" name="kind" checked={kind === 'every'} onChange={() => setKind('every')}>
          At an interval
        </Choice>
        <Choice type="radio" name="kind" checked={kind === 'cron'} onChange={() => setKind('cron')}>
          At set times
        </Choice>
      </div>
      <TextField
        label={kind === 'every' ? 'Every' : 'Cron expression'}
        hint={hints[kind]}
        required
        autoCapitalize="none"
        spellCheck={false}
        value={typed[kind]}
        onChange={(value) => setTyped({ ...typed, [kind]: value })}
      />
    </Confirm>
  );
}
