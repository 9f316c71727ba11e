import { Archive, Server } from 'lucide-react';
import type { WorkerConfig } from '../../core/operations/workers.js';
import { api } from '../api/client.js';
import { LIVE_MS, useApi } from '../api/hooks.js';
import { ConfirmButton } from '../ui/dialogs.js';
import { Section } from '../ui/layout.js';
import { Badge, Empty, LoadedList, Notice } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { Time } from '../ui/time.js';

export function Workers() {
  const configs = useApi('/workers', { every: LIVE_MS });
  const items = configs.data?.items ?? [];
  const installations = new Set(items.map(({ installation }) => installation)).size;
  return (
    <>
      <Section title="Live workers">
        {items.length > installations && (
          <Notice tone="warn">
            Workers are running different configs, as they do during a deploy. Until that ends, a call must pass the
            rules of each.
          </Notice>
        )}
        <LoadedList
          read={configs}
          empty={
            <Empty icon={Server} title="No worker is running">
              Jobs and schedules wait until one starts.
            </Empty>
          }
        >
          {(config) => (
            <Config key={`${config.installation} ${config.id}`} config={config} showsInstallation={installations > 1} />
          )}
        </LoadedList>
      </Section>
      <RetiredAgents />
    </>
  );
}

function Config({ config, showsInstallation }: { config: WorkerConfig; showsInstallation: boolean }) {
  const { id, installation, isPublished, agents, differences, workers } = config;
  return (
    <li className="stack tight">
      <div className="row apart">
        <Text as="h3">{showsInstallation ? `Config ${id} (${installation})` : `Config ${id}`}</Text>
        {isPublished ? <Badge tone="good">Published</Badge> : <Badge tone="warn">Older</Badge>}
      </div>
      <Text as="p" className="small">{`Agents: ${agents.join(', ')}`}</Text>
      {differences.length > 0 && (
        <Text as="p" className="small">{`Differs from the published config in: ${differences.join(', ')}`}</Text>
      )}
      {workers.map((worker) => (
        <p key={worker.id} className="muted small">
          <Text as="code">{worker.id}</Text> · started <Time at={worker.startedAt} />
        </p>
      ))}
    </li>
  );
}

function RetiredAgents() {
  const retired = useApi('/retired-agents', { every: LIVE_MS });
  return (
    <Section title="Retired agents">
      <p className="muted">
        An agent that leaves the config keeps its settings and saved state, in case it comes back.
      </p>
      <LoadedList read={retired} empty={<Empty icon={Archive} title="No retired agents" />}>
        {({ id, retiredAt }) => (
          <li key={id} className="split centred">
            <div>
              <Text as="strong">{id}</Text>
              <p className="muted small">
                Retired <Time at={retiredAt} />
              </p>
            </div>
            <ConfirmButton
              verb="Delete"
              of={id}
              look="quiet"
              question="Delete this agent's settings and state?"
              act={() => api.delete('/retired-agents/:id', { params: { id } })}
            >
              If <Text>{id}</Text> comes back, it is enabled and remembers nothing. Its jobs, notes and releases stay.
            </ConfirmButton>
          </li>
        )}
      </LoadedList>
    </Section>
  );
}
