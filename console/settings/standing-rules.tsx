import { ShieldCheck } from 'lucide-react';
import { Link } from 'wouter';
import type { StandingRule } from '../../core/kernel/access/standing-rules.js';
import { usePages } from '../api/hooks.js';
import { api } from '../api/client.js';
import { Value } from '../jobs/value.js';
import { path } from '../ui/links.js';
import { ConfirmButton } from '../ui/dialogs.js';
import { Section } from '../ui/layout.js';
import { Empty, LoadedList, More } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { Time } from '../ui/time.js';

export function StandingRules() {
  const pages = usePages('/rules');
  const empty = (
    <Empty icon={ShieldCheck} title="No standing rules">
      When you approve a call and choose to always allow it, the rule appears here.
    </Empty>
  );
  return (
    <Section title="What you always allow">
      <LoadedList read={pages} empty={empty}>
        {(rule) => <Row key={rule.id} rule={rule} />}
      </LoadedList>
      <More pages={pages} />
    </Section>
  );
}

function Row({ rule }: { rule: StandingRule }) {
  const { id, agent, tool, args, vary, command, afterUntrusted, approvalId, createdAt } = rule;
  const fixed = Object.entries(args);
  const free = new Intl.ListFormat('en').format(vary);
  const terms = [
    afterUntrusted && 'even after untrusted content',
    command && `for commands that match ${command.pattern}`,
    vary.length > 0 && `with any ${free}`,
    fixed.length > 0 && `when its ${free || command ? 'other ' : ''}arguments are:`,
  ].filter(Boolean);
  return (
    <li className="stack tight">
      <div className="split centred">
        <p>
          <Text as="strong">{`${agent} may run ${tool}`}</Text>{' '}
          <Text exact>{['without asking', ...terms].join(', ')}</Text>
        </p>
        <ConfirmButton
          verb="Revoke"
          of={`${tool} for ${agent}`}
          look="quiet"
          question="Revoke this rule?"
          act={() => api.delete('/rules/:id', { params: { id } })}
        >
          <Text>{`${agent} will ask you again before it runs ${tool} like this.`}</Text>
        </ConfirmButton>
      </div>
      {fixed.length > 0 && <Value>{args}</Value>}
      <p className="muted small">
        Made <Time at={createdAt} />, with <Link href={path`/approvals/${approvalId}`}>this approval</Link>
      </p>
    </li>
  );
}
