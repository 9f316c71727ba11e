import { Clock } from 'lucide-react';
import { useEffect, useId, useLayoutEffect, useRef, useState } from 'react';
import { Link } from 'wouter';
import type { Approval } from '../../core/kernel/calls/approvals.js';
import { useIntervention } from '../api/interventions.js';
import { path } from '../ui/links.js';
import { useMe } from '../api/session.js';
import { Badge, Failure, Notice, OutcomeNotice, Status } from '../ui/states.js';
import { Message, Text } from '../ui/text.js';
import { duration, exactTime, Time, useClock } from '../ui/time.js';
import { AnswerForm } from './answer-form.js';
import type { Answer } from './answer.js';
import { Decision, Request } from './request.js';
import './inbox.css';

function titleOf({ kind, agent, tool }: Approval): string {
  const titles: Record<string, string | undefined> = {
    tool_call: `asks to run ${tool}`,
    question: 'has a question',
    unknown_outcome: `does not know whether ${tool} ran`,
    budget: 'has spent its budget',
    review: 'asks for a review',
  };
  return `${agent} ${titles[kind] ?? 'waits for you'}`;
}

/** A new card ignores answers for this long, because a click was probably meant for what was there before. */
const CLICK_GUARD_MS = 600;

export function ApprovalCard({ approval }: { approval: Approval }) {
  const { id, jobId, kind, status, argsHash, user, canAnswer, approvers, expiresAt, createdAt } = approval;
  const heading = useId();
  const card = useRef<HTMLElement>(null);
  const isMine = useMe().id === user;
  const isPending = status === 'pending';
  const { send, command, outcome, error } = useIntervention(jobId);
  // Set synchronously in the event handler, so that the form is disabled before the next key press.
  const [isSending, setIsSending] = useState(false);
  function answer(given: Answer) {
    // The focus moves now. By the time the server replies, the person may be typing somewhere else.
    card.current?.focus({ preventScroll: true });
    setIsSending(true);
    // The hash binds the answer to the arguments that are on the screen.
    send(
      'kind' in given
        ? given
        : { kind: 'respond_to_approval', approvalId: id, argsHash: argsHash ?? undefined, ...given },
      { onSettled: () => setIsSending(false) },
    );
  }

  // An answered card keeps its height, or the next one's buttons would move up to where these were.
  const height = useRef(0);
  useLayoutEffect(() => {
    const element = card.current;
    if (!element) return undefined;
    if (!isPending) {
      if (element.nextElementSibling) element.style.minHeight = `${height.current}px`;
      return undefined;
    }
    const observer = new ResizeObserver(() => (height.current = element.offsetHeight));
    observer.observe(element);
    return () => observer.disconnect();
  }, [isPending]);

  const [isNew, setIsNew] = useState(true);
  useEffect(() => {
    const timer = setTimeout(() => setIsNew(false), CLICK_GUARD_MS);
    return () => clearTimeout(timer);
  }, []);
  // The approval still shows as pending until the next refetch.
  const isAnswered = command?.kind === 'respond_to_approval' && outcome?.outcome === 'applied';
  // Until a worker has answered, the form must go on showing what was sent.
  const isSent = isSending || isAnswered || outcome?.outcome === 'pending';

  return (
    <article ref={card} className="card stack approval" aria-labelledby={heading} tabIndex={-1}>
      <header className="stack tight">
        <div className="row apart">
          <h3 id={heading}>
            <Text>{titleOf(approval)}</Text>
          </h3>
          {isPending ? <TimeLeft until={expiresAt} /> : <Status>{status}</Status>}
        </div>
        <p className="muted">
          {kind !== 'question' && kind !== 'review' && (
            <>
              <Message>{approval.reason}</Message>{' '}
            </>
          )}
          Asked <Time at={createdAt} />, in{' '}
          {isMine ? (
            <Link href={path`/jobs/${jobId}`}>your job</Link>
          ) : (
            <>
              a job of <Text>{user}</Text>
            </>
          )}
          .
        </p>
      </header>
      {approval.hiddenCharacters && (
        <Notice tone="bad" title="It holds invisible or direction-changing characters.">
          They are shown here as \u escapes.
        </Notice>
      )}
      <Request approval={approval} />
      {isPending && canAnswer && (
        <fieldset disabled={isSent}>
          <AnswerForm approval={approval} isBusy={isNew || isSent} onAnswer={answer} />
        </fieldset>
      )}
      {isPending && !canAnswer && (
        <Notice tone="neutral">
          It is for {approvers ? `the role ${approvers.join(' or ')}` : <Text>{user}</Text>} to answer.
        </Notice>
      )}
      {isPending && <Failure error={error} />}
      {(outcome?.outcome !== 'applied' || outcome.detail) && <OutcomeNotice outcome={outcome} />}
      {!isPending && <Decision approval={approval} />}
    </article>
  );
}

const SOON_MS = 3_600_000;

function TimeLeft({ until }: { until: string }) {
  const left = (now: number) => Date.parse(until) - now;
  const text = useClock((now) => (left(now) > 0 ? `${duration(left(now), 2)} left` : 'Expiring'));
  const isSoon = useClock((now) => left(now) < SOON_MS);
  return (
    <Badge tone={isSoon ? 'warn' : 'neutral'}>
      <Clock />
      <time className="number" dateTime={until} title={`It counts as denied at ${exactTime(until)}`}>
        {text}
      </time>
    </Badge>
  );
}
