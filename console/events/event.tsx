import { useState } from 'react';
import { LIVE_MS, useApi } from '../api/hooks.js';
import { api } from '../api/client.js';
import { ConfirmButton } from '../ui/dialogs.js';
import { Fact, Facts, Page, Section } from '../ui/layout.js';
import { Loaded } from '../ui/states.js';
import { Block, jsonText, Text } from '../ui/text.js';
import { exactTime } from '../ui/time.js';
import { AgentStatuses } from './agent-statuses.js';

export function EventPage({ id }: { id: string }) {
  // A payload can be a mebibyte, so it is read often only while something is about to happen to it.
  const [isLive, setIsLive] = useState(false);
  const event = useApi('/events/:id', { params: { id }, every: isLive ? LIVE_MS : undefined });
  const has = (status: string) => event.data?.agents.some((each) => each.status === status) ?? false;
  if (isLive !== (has('waiting') || has('claimed'))) setIsLive(!isLive);

  const putBack = has('set_aside') && (
    <ConfirmButton
      verb="Put back"
      question="Put this event back?"
      isMild
      act={() => api.post('/events/:id/retry', { params: { id } })}
    >
      A new pass will take it, and may repeat what an earlier one did.
    </ConfirmButton>
  );
  return (
    <Page title={event.data?.type ?? 'Event'} back={{ href: '/events', label: 'Events' }} narrow>
      <Loaded read={event}>
        {({ summary, source, receivedAt, externalId, agents, payload }) => (
          <>
            <Facts>
              <Fact name="What happened" text={summary} />
              <Fact name="Source" text={source} />
              <Fact name="Received">{exactTime(receivedAt)}</Fact>
              <Fact name="Sender's id">{externalId && <Text exact>{externalId}</Text>}</Fact>
              <Fact name="Id" text={id} />
            </Facts>
            <Section title="What became of it" card actions={putBack}>
              <AgentStatuses agents={agents} />
            </Section>
            <Section title="Payload" card>
              {payload === null ? (
                <p className="muted">It has none.</p>
              ) : (
                <Block>{typeof payload === 'string' ? payload : jsonText(payload)}</Block>
              )}
            </Section>
          </>
        )}
      </Loaded>
    </Page>
  );
}
