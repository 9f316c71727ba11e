import type { Activation } from '../../core/releases/contracts.js';
import { byPerson } from '../../core/releases/standing.js';
import { usePages } from '../api/hooks.js';
import { Section } from '../ui/layout.js';
import { labelOf, Loaded, More } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { Time } from '../ui/time.js';
import { ReleaseLink } from './standing.js';

/** With `release`, only the activations that made it active or took its place. */
export function Activations({ agent, release }: { agent: string; release?: string }) {
  const activations = usePages('/agents/:id/activations', { params: { id: agent }, query: { release, limit: 20 } });
  return (
    <Section title="History">
      <Loaded read={activations}>
        {(items) => (
          <div className="card">
            <ol className="plain maintenance-timeline" aria-label="History">
              {items.map((each) => (
                <li key={each.epoch}>
                  <ActivationDetails agent={agent} of={each} own={release} />
                </li>
              ))}
            </ol>
          </div>
        )}
      </Loaded>
      <More pages={activations} />
    </Section>
  );
}

function describe(activation: Activation): string {
  const by = byPerson(activation);
  const causes: Record<string, string | undefined> = {
    deploy: 'Deploy',
    maintenance: by ? `Repair, approved${by}` : 'Repair',
    rollback: `Rollback${by}`,
    probation: 'Automatic rollback after a failed probation',
    person: `Activation${by}`,
  };
  return causes[activation.cause] ?? labelOf(activation.cause);
}

/** `own` is the release whose page this is. */
export function ActivationDetails({ agent, of, own }: { agent: string; of: Activation; own?: string }) {
  const { release, previous, note, at } = of;
  const name = (id: string, self: string) => (id === own ? self : <ReleaseLink agent={agent} id={id} />);
  return (
    <>
      <div className="row">
        <Text as="strong">{describe(of)}</Text>
        <Time className="muted small" at={at} />
      </div>
      <p className="muted small">
        {name(release, 'This release')} became active
        {previous && <> in place of {name(previous, 'this release')}</>}.
      </p>
      {note && <Text as="p">{note}</Text>}
    </>
  );
}
