import { useState, type ReactNode } from 'react';
import { useApi } from '../api/hooks.js';
import { useMe } from '../api/session.js';
import { Button, SelectField } from '../ui/controls.js';
import { Confirm } from '../ui/dialogs.js';
import { Section } from '../ui/layout.js';
import { Failure, Loaded } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { hasPasses } from './passes.js';
import { useChange, type AgentProps } from './queries.js';
import { describeSchedule, everyonesZone, ScheduleDialog, type Schedule } from './schedule.js';

type DialogProps = AgentProps & { onClose: () => void };

const NO_GROUP = "Each role's own";
const shown = (schedule: Schedule | null, zone: string | undefined) =>
  schedule ? describeSchedule(schedule, zone) : 'None';

export function Settings({ agent }: AgentProps) {
  const { isAdmin } = useMe();
  const { enabled, schedule, group, configured } = agent;
  const [open, setOpen] = useState<'enable' | 'disable' | 'schedule' | 'group' | 'mine'>();
  const own = useChange(agent, 'mine');
  const mine = agent.scope === 'instance' ? null : agent.mine;
  if (!isAdmin && !mine) return null;

  const zone = everyonesZone(agent);
  const dialog = { agent, onClose: () => setOpen(undefined) };
  const change = (what: string, opens: typeof open) => (
    <Button look="quiet" aria-label={`Change ${what}`} onClick={() => setOpen(opens)}>
      Change
    </Button>
  );
  return (
    <Section title="Settings" card>
      {mine && (
        <Group title="For you">
          <Setting name="Passes" value={mine.enabled ? 'On' : 'Off'}>
            <Button look="quiet" disabled={own.isPending} onClick={() => own.mutate({ enabled: !mine.enabled })}>
              {mine.enabled ? 'Turn off' : 'Turn on'}
            </Button>
          </Setting>
          <Setting
            name="Schedule"
            value={mine.schedule ? shown(mine.schedule, agent.scheduleTimeZone) : "Same as everyone's"}
          >
            {change('your schedule', 'mine')}
          </Setting>
          <Failure error={own.error} />
        </Group>
      )}
      {isAdmin && (
        <Group title="For everyone">
          {hasPasses(agent) && (
            <Setting name="Passes" value={enabled ? 'Enabled' : agent.suspension ? 'Suspended' : 'Disabled'}>
              <Button look="quiet" onClick={() => setOpen(enabled ? 'disable' : 'enable')}>
                {enabled ? 'Disable' : 'Enable'}
              </Button>
            </Setting>
          )}
          <Setting name="Schedule" value={shown(schedule, zone)} configured={shown(configured.schedule, zone)}>
            {change("everyone's schedule", 'schedule')}
          </Setting>
          <Setting name="Group" value={group ?? NO_GROUP} configured={configured.group ?? NO_GROUP}>
            {change('the group', 'group')}
          </Setting>
        </Group>
      )}
      {(open === 'enable' || open === 'disable') && <Enabling {...dialog} enabled={open === 'enable'} />}
      {open === 'schedule' && <ScheduleDialog {...dialog} whose="everyone" />}
      {open === 'mine' && <ScheduleDialog {...dialog} whose="mine" />}
      {open === 'group' && <SecurityGroup {...dialog} />}
    </Section>
  );
}

function Group({ title, children }: { title: string; children: ReactNode }) {
  return (
    <div role="group" aria-label={title}>
      <h3 className="muted small">{title}</h3>
      {children}
    </div>
  );
}

interface SettingProps {
  name: string;
  value: string;
  configured?: string;
  children: ReactNode;
}

function Setting({ name, value, configured = value, children }: SettingProps) {
  return (
    <div className="split agents-setting">
      <span className="muted">{name}</span>
      <div>
        <Text>{value}</Text>
        {configured !== value && <Text as="p" className="muted small">{`The config's: ${configured}`}</Text>}
      </div>
      {children}
    </div>
  );
}

function Enabling({ agent, enabled, onClose }: DialogProps & { enabled: boolean }) {
  const { mutate, isPending, error } = useChange(agent, 'everyone', onClose);
  const label = enabled ? 'Enable' : 'Disable';
  return (
    <Confirm
      {...{ label, error, onClose }}
      title={`${label} ${agent.id} for everyone?`}
      look={enabled ? 'primary' : 'danger'}
      isBusy={isPending}
      onSubmit={() => mutate({ enabled })}
    >
      <p>
        {enabled
          ? 'Its passes start again, at once for those who are due.'
          : 'No new pass starts. Live ones go on, and people can still start jobs.'}
      </p>
    </Confirm>
  );
}

function SecurityGroup({ agent, onClose }: DialogProps) {
  const { mutate, isPending, error } = useChange(agent, 'everyone', onClose);
  const groups = useApi('/groups');
  const configured = agent.configured.group;
  const [group, setGroup] = useState(agent.group === configured ? '' : (agent.group ?? ''));
  return (
    <Confirm
      {...{ error, onClose }}
      title={`The security group of ${agent.id}`}
      label="Save"
      isBusy={isPending}
      onSubmit={() => mutate({ group: group || null })}
    >
      <Loaded read={groups}>
        {({ items }) => (
          <SelectField
            label="Group"
            hint="Its rules decide which calls run, ask or are denied, for everyone and at once."
            blank={`The config's: ${configured ?? NO_GROUP}`}
            options={[...new Set(items.map(({ id }) => id))].filter((id) => id !== configured)}
            value={group}
            onChange={setGroup}
          />
        )}
      </Loaded>
    </Confirm>
  );
}
