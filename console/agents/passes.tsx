import { Play } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'wouter';
import type { AgentStatus, Triggered } from '../../core/passes/settings.js';
import { useAction } from '../api/hooks.js';
import { api } from '../api/client.js';
import { path } from '../ui/links.js';
import { ActionDialog } from '../ui/dialogs.js';
import { useMe } from '../api/session.js';
import { Button } from '../ui/controls.js';
import { Fact, Facts, Section } from '../ui/layout.js';
import { counted, whole } from '../ui/numbers.js';
import { Badge, Failure, Notice, Status, type Tone } from '../ui/states.js';
import { Message } from '../ui/text.js';
import { Time } from '../ui/time.js';
import { PassLink } from './history.js';
import { Next } from './next.js';
import type { AgentProps } from './queries.js';
import { describeSchedule } from './schedule.js';

export function hasPasses({ schedule, events }: AgentStatus): boolean {
  return schedule !== null || events !== null;
}

export function State({ agent: { enabled, suspension, mine } }: AgentProps) {
  if (!enabled) return suspension ? <Badge tone="bad">Suspended</Badge> : <Badge tone="warn">Disabled</Badge>;
  return mine?.enabled === false && <Badge>Off for you</Badge>;
}

export function Suspension({ agent: { enabled, suspension } }: AgentProps) {
  const { isAdmin } = useMe();
  if (enabled || !suspension) return null;
  return (
    <Notice tone="bad" title="No passes start.">
      It was suspended <Time at={suspension.at} />, when its passes kept failing on the provider's key or credit (
      <code>{suspension.code}</code>). {isAdmin ? 'Fix that, then enable it.' : 'The admins have been notified.'}
    </Notice>
  );
}

export function Passes({ agent, mayRun }: AgentProps & { mayRun: boolean }) {
  const { id, mine, events, scope } = agent;
  const me = useMe();
  const [isAsking, setAsking] = useState(false);
  const close = () => setAsking(false);
  const run = useAction((user?: string) => api.post('/agents/:id/trigger', { params: { id }, body: { user } }), close);
  if (!hasPasses(agent)) return null;

  const isShared = scope === 'instance';
  const schedule = mine?.schedule ?? agent.schedule;
  const wakes = [
    schedule && describeSchedule(schedule, agent.scheduleTimeZone),
    events && events.wakeMs !== null && 'on events',
  ];
  const waiting = mine !== null && mine.waitingEvents > 0 && counted(mine.waitingEvents, 'event');
  const ask = () => {
    run.reset();
    setAsking(true);
  };
  return (
    <Section title="Passes" card>
      <Facts>
        <Fact name="Wakes" text={wakes.filter(Boolean).join(', and ').replace(/^on/, 'On') || 'On demand'} />
        <Fact name="Runs">{isShared && 'Once for everyone. Only admins may start it.'}</Fact>
        <Fact name="Next">{mine && <Next mine={mine} takesEvents={events !== null && events.wakeMs !== null} />}</Fact>
        <Fact name="Last pass">
          {mine?.lastPass ? (
            <span className="row">
              <PassLink {...mine.lastPass} user={mine.user} />
              <Status>{mine.lastPass.status}</Status>
            </span>
          ) : (
            mine && 'None yet'
          )}
        </Fact>
        <Fact name="Looked for work">{mine?.checkedAt && <Time at={mine.checkedAt} />}</Fact>
        <Fact name="Failures">{mine && mine.failures > 0 && `${mine.failures} in a row`}</Fact>
        <Fact name="Waiting">
          {waiting && (mine?.user === me.id ? <Link href="/events">{waiting}</Link> : waiting)}
        </Fact>
      </Facts>
      {mayRun && (
        <div className="row">
          <Button icon={Play} disabled={run.isPending} onClick={isShared ? ask : () => run.mutate(me.id)}>
            Run now
          </Button>
          {me.isAdmin && !isShared && (
            <Button look="quiet" disabled={run.isPending} onClick={ask}>
              Run for everyone
            </Button>
          )}
        </div>
      )}
      {run.isPending && <Notice tone="neutral">Looking for work…</Notice>}
      {run.data && <TriggerResult {...run.data} />}
      {isAsking ? (
        <ActionDialog title={`Run ${id} for everyone?`} label="Run for everyone" action={run} onClose={close}>
          <p>It looks for work now, and starts a pass wherever it finds some.</p>
        </ActionDialog>
      ) : (
        <Failure error={run.error} />
      )}
    </Section>
  );
}

const TONES: Record<string, Tone | undefined> = {
  started: 'good',
  queued: 'info',
  pending: 'info',
  barred: 'warn',
  disabled: 'warn',
  failed: 'bad',
};

const COUNTS = [
  ['started', 'started'],
  ['queued', 'waiting for room'],
  ['slow', 'still looking'],
  ['busy', 'with a live pass'],
  ['barred', 'barred'],
  ['failed', 'failed'],
  ['idle', 'with nothing to do'],
] as const;

function TriggerResult({ outcome, message, jobId, counts }: Triggered) {
  const users = COUNTS.flatMap(([name, words]) => (counts?.[name] ? `${whole(counts[name])} ${words}` : []));
  return (
    <Notice tone={TONES[outcome] ?? 'neutral'} role="status">
      <Message>{message}</Message> {users.length > 1 && `Users: ${users.join(', ')}. `}
      {jobId && <Link href={path`/jobs/${jobId}`}>Open your pass</Link>}
    </Notice>
  );
}
