import { Bot } from 'lucide-react';
import { useEffect } from 'react';
import { Redirect, useRoute } from 'wouter';
import { LIVE_MS, useApi } from '../api/hooks.js';
import { path } from '../ui/links.js';
import { useMe } from '../api/session.js';
import { JobList } from '../jobs/list.js';
import { Page, Section, Tabs } from '../ui/layout.js';
import { Empty, Loaded } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { About } from './about.js';
import { DeclaredSettings } from './declared-settings.js';
import { SharedPasses } from './history.js';
import { Passes, State, Suspension } from './passes.js';
import type { AgentProps } from './queries.js';
import { Settings } from './settings.js';
import { StartJob } from './start.js';
import { UsageCharts } from './usage.js';
import './agents.css';

export default function AgentsPages() {
  const id = useRoute('/agents/:id')[1]?.id;
  const agents = useApi('/agents', { every: LIVE_MS });
  const isShown = agents.data !== undefined;
  useEffect(() => {
    if (id && isShown) document.querySelector('.tabs [aria-current]')?.scrollIntoView({ block: 'nearest' });
  }, [id, isShown]);
  return (
    <Page title="Agents">
      <Loaded read={agents}>
        {({ items }) => {
          const agent = items.find((each) => each.id === id);
          if (!items[0])
            return (
              <Empty icon={Bot} title="No agents yet">
                A worker publishes the agents of its config when it starts.
              </Empty>
            );
          if (id === undefined) return <Redirect to={path`/agents/${items[0].id}`} replace />;
          return (
            <>
              <Tabs
                label="Agents"
                current={path`/agents/${id}`}
                tabs={items.map((each) => ({ href: path`/agents/${each.id}`, label: each.id }))}
              />
              {agent ? (
                <Agent key={id} agent={agent} />
              ) : (
                <Empty icon={Bot} title="There is no such agent">
                  It may have left the config. An admin can see retired agents under Settings, Workers.
                </Empty>
              )}
            </>
          );
        }}
      </Loaded>
    </Page>
  );
}

function Agent({ agent }: AgentProps) {
  const { id: me, isAdmin } = useMe();
  const mayRun = isAdmin || agent.scope !== 'instance';
  return (
    <>
      <header className="stack tight">
        <div className="row">
          <Text as="h2" className="agents-name">
            {agent.id}
          </Text>
          <State agent={agent} />
        </div>
        {agent.description && (
          <Text as="p" className="muted">
            {agent.description}
          </Text>
        )}
      </header>
      <Suspension agent={agent} />
      <div className="columns wide hide-empty">
        <Passes agent={agent} mayRun={mayRun} />
        {mayRun && !agent.gateway?.toolsOnly && <StartJob agent={agent} />}
      </div>
      {mayRun && <UsageCharts agent={agent} />}
      <div className="columns wide uneven">
        <Settings agent={agent} />
        <About agent={agent} />
      </div>
      <DeclaredSettings agent={agent} />
      {agent.mine && agent.mine.user !== me && <SharedPasses agent={agent} user={agent.mine.user} />}
      {mayRun && (
        <Section title="Your jobs">
          <JobList agent={agent.id} />
        </Section>
      )}
    </>
  );
}
