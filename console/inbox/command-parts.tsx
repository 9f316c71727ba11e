import type { ShownPart } from '../../core/kernel/access/policy.js';
import { Badge } from '../ui/states.js';
import { Text } from '../ui/text.js';

/** Which parts of a shell command the rules allowed when it was asked. The whole command is among the arguments. */
export function CommandParts({ parts }: { parts: ShownPart[] }) {
  return (
    <div className="stack tight" role="group" aria-label="Parts of the command">
      <p className="caption">Parts of the command</p>
      <ul className="command-parts">
        {parts.map(({ text, covered, rule, obstacle }, at) => (
          <li key={at}>
            <Badge tone={covered ? 'good' : 'warn'}>{covered ? 'Covered' : 'Not covered'}</Badge>
            <div>
              <Text as="p" className="mono" exact>
                {text}
              </Text>
              {(obstacle ?? rule) && (
                <Text as="p" className="muted small">
                  {obstacle ? `It ${obstacle}.` : `Rule: ${rule?.text}`}
                </Text>
              )}
            </div>
          </li>
        ))}
      </ul>
    </div>
  );
}
