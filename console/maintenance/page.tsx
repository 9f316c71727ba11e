import { Bot, Compass } from 'lucide-react';
import type { ReactNode } from 'react';
import { Redirect, Route, Switch, useLocation, useSearchParams } from 'wouter';
import type { AgentStatus } from '../../core/passes/settings.js';
import { useApi } from '../api/hooks.js';
import { useMe } from '../api/session.js';
import { Page, Tabs } from '../ui/layout.js';
import { Select } from '../ui/controls.js';
import { Empty, Loaded } from '../ui/states.js';
import { CasePage } from './case.js';
import { AllCases, FrontierList } from './cases.js';
import { Orientations } from '../orientation/scopes.js';
import { ReleasePage } from '../releases/release.js';
import { Releases } from '../releases/list.js';
import './maintenance.css';

export default function MaintenancePages() {
  const { isAdmin } = useMe();
  return (
    <Switch>
      <Route path="/maintenance/cases/:id">{({ id }) => <CasePage key={id} id={id} />}</Route>
      {isAdmin && (
        <Route path="/maintenance/releases/:agent/:id">
          {({ agent, id }) => <ReleasePage key={`${agent} ${id}`} agent={agent} id={id} />}
        </Route>
      )}
      <Route component={Overview} />
    </Switch>
  );
}

function Overview() {
  const { isAdmin } = useMe();
  const [location] = useLocation();
  const tabs = [
    { href: '/maintenance', label: 'To repair' },
    { href: '/maintenance/cases', label: 'All cases' },
    ...(isAdmin ? [{ href: '/maintenance/releases', label: 'Releases' }] : []),
    { href: '/maintenance/orientation', label: 'Orientation' },
  ];
  return (
    <Page title="Maintenance">
      <Tabs label="Maintenance" current={location.split('/', 3).join('/')} tabs={tabs} />
      <Switch>
        <Route path="/maintenance" component={FrontierList} />
        <Route path="/maintenance/cases" component={AllCases} />
        <Route path="/maintenance/releases">
          {isAdmin ? (
            <ForAgent
              tab="releases"
              about="Each release is one version of an agent's instructions, templates and skills."
            >
              {({ id }) => <Releases key={id} agent={id} />}
            </ForAgent>
          ) : (
            <Redirect to="/maintenance" replace />
          )}
        </Route>
        <Route path="/maintenance/orientation">
          <ForAgent tab="orientation" about="Extra guidance that an agent is given along with its instructions.">
            {({ id }) => <Orientations key={id} agent={id} />}
          </ForAgent>
        </Route>
        <Route>
          <Empty icon={Compass} title="There is no such page" />
        </Route>
      </Switch>
    </Page>
  );
}

interface ForAgentProps {
  tab: 'releases' | 'orientation';
  about: string;
  children: (agent: AgentStatus) => ReactNode;
}

/** A playbook has neither releases nor orientation, and only a model can be oriented. */
function ForAgent({ tab, about, children }: ForAgentProps) {
  // The agent is in the query string, because a new path would move the focus out of the select.
  const [query, setQuery] = useSearchParams();
  const id = query.get('agent') ?? undefined;
  return (
    <Loaded read={useApi('/agents')}>
      {({ items }) => {
        const agents = items.filter(({ kind, model }) => kind !== 'playbook' && (tab === 'releases' || model));
        const usual = agents.find(({ maintenance }) => maintenance) ?? agents[0];
        if (!usual) return <Empty icon={Bot} title={`No agent has ${tab}`} />;
        const agent = id === undefined ? usual : agents.find((each) => each.id === id);
        return (
          <>
            <div className="row apart">
              <p className="muted">{about}</p>
              <label className="line maintenance-filter">
                Agent
                <Select
                  blank={!agent && 'Choose one'}
                  options={agents.map((each) => each.id)}
                  value={agent?.id ?? ''}
                  onChange={(value) => setQuery({ agent: value })}
                />
              </label>
            </div>
            {agent ? children(agent) : <Empty icon={Bot} title={`There is no such agent with ${tab}`} />}
          </>
        );
      }}
    </Loaded>
  );
}
