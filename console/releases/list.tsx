import { Link } from 'wouter';
import type { Activation, ReleaseInfo } from '../../core/releases/contracts.js';
import { shorten } from '../../core/kernel/base/text.js';
import { usePages } from '../api/hooks.js';
import { path } from '../ui/links.js';
import { Section } from '../ui/layout.js';
import { Badge, labelOf, Loaded, More } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { Time } from '../ui/time.js';
import { totalsOf } from './scores.js';
import { SwitchButton } from './activate.js';

export function Releases({ agent }: { agent: string }) {
  const releases = usePages('/agents/:id/releases', { params: { id: agent } });
  const activations = usePages('/agents/:id/activations', { params: { id: agent }, query: { limit: 20 } });
  const active = releases.data?.find(({ isActive }) => isActive);
  return (
    <Loaded read={releases}>
      {(items) => (
        <>
          <Section title="Releases" actions={active && <SwitchButton release={active} />}>
            <ul className="card list" aria-label="Releases">
              {items.map((each) => (
                <ReleaseRow key={each.id} of={each} repair={repairOf(each, activations.data)} />
              ))}
            </ul>
            <More pages={releases} />
          </Section>
          <Section title="Activations">
            <Loaded read={activations}>{(all) => <Activations agent={agent} items={all} />}</Loaded>
            <More pages={activations} />
          </Section>
        </>
      )}
    </Loaded>
  );
}

/** Only the activation that a repair made has scores, and the release may have been activated again since. */
export function repairOf({ id, activation }: ReleaseInfo, activations: Activation[] = []): Activation | undefined {
  return [activation ?? [], activations].flat().find(({ release, scores }) => release === id && scores);
}

export function originOf({ origin }: ReleaseInfo): string {
  return origin === 'maintenance' ? 'Self-made' : 'From the config';
}

export function ReleaseBadges({ of: { isActive, isConfigured, activation } }: { of: ReleaseInfo }) {
  const probation = activation?.probation?.status;
  return (
    <>
      {isActive && <Badge tone="good">Active</Badge>}
      {probation === 'watching' && <Badge tone="warn">On probation</Badge>}
      {probation === 'failed' && <Badge tone="bad">Failed probation</Badge>}
      {isConfigured && !isActive && <Badge>In the config</Badge>}
    </>
  );
}

function ReleaseRow({ of, repair }: { of: ReleaseInfo; repair: Activation | undefined }) {
  const totals = repair?.scores && totalsOf(repair.scores);
  return (
    <li className="stack tight">
      <div className="row">
        <Link href={path`/maintenance/releases/${of.agent}/${of.id}`} className="row-link mono text">
          {of.id}
        </Link>
        <ReleaseBadges of={of} />
      </div>
      {repair?.note && <Text as="p">{shorten(repair.note, 200)}</Text>}
      <p className="muted small">
        {originOf(of)} · <Time at={of.createdAt} />
        {totals && ` · Passed ${totals.candidate} of ${totals.of} trials, up from ${totals.current}`}
      </p>
    </li>
  );
}

function describe({ cause, actor }: Activation): string {
  const by = actor && !actor.startsWith('(') ? ` by ${actor}` : '';
  const causes: Record<string, string | undefined> = {
    deploy: 'Deployed',
    maintenance: by ? `Repaired, and approved${by}` : 'Repaired',
    rollback: `Rolled back${by}`,
    probation: 'Rolled back on probation',
    person: `Activated${by}`,
  };
  return causes[cause] ?? labelOf(cause);
}

/** With `agent`, each activation links to its release. */
export function Activations({ agent, items }: { agent?: string; items: Activation[] }) {
  return (
    <div className="card">
      <ol className="plain maintenance-timeline" aria-label="Activations">
        {items.map((each) => (
          <li key={each.epoch}>
            <div className="row">
              <Text as="strong">{describe(each)}</Text>
              <span className="muted small">
                <Time at={each.at} /> · epoch {each.epoch}
              </span>
              {agent && (
                <Link
                  className="mono text small at-end maintenance-release"
                  href={path`/maintenance/releases/${agent}/${each.release}`}
                >
                  {each.release}
                </Link>
              )}
            </div>
            {each.note && <Text as="p">{each.note}</Text>}
          </li>
        ))}
      </ol>
    </div>
  );
}
