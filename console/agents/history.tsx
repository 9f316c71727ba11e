import { History } from 'lucide-react';
import { Link } from 'wouter';
import { LIVE_MS, usePages } from '../api/hooks.js';
import { useMe } from '../api/session.js';
import { Section } from '../ui/layout.js';
import { path } from '../ui/links.js';
import { Empty, labelOf, LoadedList, More, Status } from '../ui/states.js';
import { duration, shortTime, Time } from '../ui/time.js';
import type { AgentProps } from './queries.js';

/** When a pass started. It links to the job for the one user who may open it. */
export function PassLink({ id, user, startedAt }: { id: string; user: string; startedAt: string }) {
  const time = <Time at={startedAt} />;
  return useMe().id === user ? <Link href={path`/jobs/${id}`}>{time}</Link> : time;
}

/** The passes of an agent that runs once for everyone, for an admin whose own jobs they are not. */
export function SharedPasses({ agent: { id }, user }: AgentProps & { user: string }) {
  const passes = usePages('/agents/:id/passes', { params: { id }, every: LIVE_MS });
  return (
    <Section title="Passes for everyone">
      <p className="muted">They run as the user {user}, who alone can open them and read what they did.</p>
      <LoadedList read={passes} label="Passes" empty={<Empty icon={History} title="No passes yet" />}>
        {({ id: job, status, errorCode, startedAt, endedAt }) => (
          <li key={job} className="split centred">
            <div>
              <time dateTime={startedAt}>{shortTime(startedAt)}</time>
              {endedAt && (
                <p className="muted small">
                  Took {duration(Date.parse(endedAt) - Date.parse(startedAt), 2)}
                  {status === 'failed' && errorCode && ` · ${labelOf(errorCode)}`}
                </p>
              )}
            </div>
            <Status>{status}</Status>
          </li>
        )}
      </LoadedList>
      <More pages={passes} />
    </Section>
  );
}
