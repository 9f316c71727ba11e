// What an approval asks, and what became of it. Nothing here is shortened: a person must see all that they approve.
import type { Approval } from '../../core/kernel/calls/approvals.js';
import { Fact, Facts } from '../ui/layout.js';
import { Badge, labelOf, Notice, type Tone } from '../ui/states.js';
import { Block, Diff, jsonText, Text } from '../ui/text.js';
import { exactTime } from '../ui/time.js';
import { questionsIn } from './questions.js';

const EFFECTS = { read: 'Only reads', idempotent: 'Changes something; safe to repeat', write: 'Changes something' };

export function Request({ approval }: { approval: Approval }) {
  const { kind, args, preview, risk, status, canAnswer, answers } = approval;
  if (kind === 'question') {
    if (status === 'pending' && canAnswer) return null;
    return questionsIn(approval).map(({ id, text }) => (
      <div key={id} className="stack tight">
        <Text exact>{text}</Text>
        {answers?.[id] !== undefined && <Text as="strong">{[answers[id]].flat().join(', ')}</Text>}
      </div>
    ));
  }
  if (kind === 'review')
    return (
      <Facts>
        {Object.entries(args ?? {}).map(([name, value]) => (
          <Fact key={name} name={labelOf(name)}>
            <Text exact>{String(value)}</Text>
          </Fact>
        ))}
      </Facts>
    );
  return (
    <>
      {preview?.status === 'shown' && <Preview text={preview.text} isOfProposal={approval.editedArgs !== null} />}
      {args && <Arguments approval={approval} />}
      {risk && (
        <div className="row small">
          <Badge tone={risk.effect === 'read' ? 'neutral' : 'warn'}>{EFFECTS[risk.effect]}</Badge>
          {risk.irreversible && <Badge tone="bad">Cannot be undone</Badge>}
          {preview?.status === 'withheld' && <span className="muted">No preview: {preview.why}.</span>}
        </div>
      )}
      {risk && (risk.rule || risk.overridden) && (
        <div className="small">
          <Facts>
            <Fact name="Asked by rule" text={risk.rule && `${risk.rule.id}: ${risk.rule.text}`} />
            <Fact name="Despite rule" text={risk.overridden && `${risk.overridden.id}: ${risk.overridden.text}`} />
          </Facts>
        </div>
      )}
    </>
  );
}

function Preview({ text, isOfProposal }: { text: string; isOfProposal: boolean }) {
  const at = text.search(/^(--- [a/].*\n\+\+\+ .*\n)?@@ -\d/m);
  const [prose, diff] = at < 0 ? [text, ''] : [text.slice(0, at).trimEnd(), text.slice(at)];
  return (
    <section className="stack tight" aria-label="Preview">
      <p className="caption">{isOfProposal ? 'What the proposal would have done' : 'What it would do'}</p>
      {prose && (
        <Text as="p" className="preview" exact>
          {prose}
        </Text>
      )}
      {diff && <Diff>{diff}</Diff>}
    </section>
  );
}

/** As JSON, so that the number 5 and the text "5" look different. */
function Arguments({ approval: { args, editedArgs } }: { approval: Approval }) {
  const fields = Object.entries(editedArgs ?? args ?? {});
  const proposed = new Map(Object.entries(args ?? {}));
  return (
    <section className="stack tight" aria-label="Arguments">
      <p className="caption">Exact arguments</p>
      {fields.length === 0 ? (
        <Block>{'{}'}</Block>
      ) : (
        <div className="block mono">
          <Facts>
            {fields.map(([name, value]) => (
              <Fact key={name} name={<Text exact>{/^\w+$/.test(name) ? name : JSON.stringify(name)}</Text>}>
                <Text exact>{jsonText(value)}</Text>
                {jsonText(value) !== jsonText(proposed.get(name)) && (
                  <span className="muted">
                    {' '}
                    (proposed: <Text exact>{jsonText(proposed.get(name))}</Text>)
                  </span>
                )}
              </Fact>
            ))}
          </Facts>
        </div>
      )}
    </section>
  );
}

export function Decision({ approval }: { approval: Approval }) {
  const { kind, status, decidedBy, editedArgs, note, expiresAt } = approval;
  const by = decidedBy ? ` by ${decidedBy}` : '';
  const yes =
    kind === 'question' ? 'Answered' : kind === 'budget' ? 'Raised' : editedArgs ? 'Approved as edited' : 'Approved';
  const decisions: Record<string, [Tone, string] | undefined> = {
    approved: ['good', `${yes}${by}.`],
    denied: ['neutral', `Denied${by}.`],
    expired: ['warn', `Nobody answered by ${exactTime(expiresAt)}, so it counts as denied.`],
    cancelled: ['neutral', decidedBy === '(longwatch)' ? 'Withdrawn.' : 'Its job ended before anyone answered.'],
  };
  const [tone, text] = decisions[status] ?? ['neutral', status];
  return (
    <Notice tone={tone} role="status">
      <Text>{note ? `${text} ${note}` : text}</Text>
    </Notice>
  );
}
