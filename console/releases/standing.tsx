// What has become of a release: whether it is active, and who or what took it out or brought it back.
import { Link } from 'wouter';
import type { ReleaseChange, ReleaseInfo, Standing } from '../../core/releases/contracts.js';
import { describeComeback, describeRemoval, isActive, isInForce } from '../../core/releases/standing.js';
import { useMe } from '../api/session.js';
import { path } from '../ui/links.js';
import { Badge, Notice } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { exactTime } from '../ui/time.js';

/** For admins, who alone may open a release. */
export function ReleaseLink({ agent, id }: { agent: string; id: string }) {
  return (
    <Link className="mono text" href={path`/maintenance/releases/${agent}/${id}`}>
      {id}
    </Link>
  );
}

export function originOf({ origin }: ReleaseInfo): string {
  return origin === 'maintenance' ? 'Made by a repair' : 'From the config';
}

export function ReleaseBadges({ of: { isActive, isConfigured, standing } }: { of: ReleaseInfo }) {
  return (
    <>
      {isActive && <Badge tone="good">Active</Badge>}
      {standing.isOnProbation && <Badge tone="warn">On probation</Badge>}
      {!isActive && (standing.removal?.isRollback ? <Badge tone="bad">Rolled back</Badge> : <Badge>Replaced</Badge>)}
      {isConfigured && !isActive && <Badge>In the config</Badge>}
    </>
  );
}

function Change({ words, of: { cause, note, at } }: { words: string; of: ReleaseChange }) {
  // A repair's note is about the new release, and is no reason for taking this one out.
  const reason = cause !== 'maintenance' && note;
  return <Text as="p">{`${words} on ${exactTime(at)}.${reason ? ` Reason: ${reason}` : ''}`}</Text>;
}

/** The last time that the release was taken out, and what brought it back if it is active again. */
export function Changes({ of: { removal, comeback } }: { of: Standing }) {
  return (
    <>
      {removal && <Change words={`It was ${describeRemoval(removal)}`} of={removal} />}
      {comeback && <Change words={`It was then ${describeComeback(comeback)}`} of={comeback} />}
    </>
  );
}

interface StandingProps {
  agent: string;
  of: Standing;
  /** What to call the release, such as "This release". */
  subject: string;
  /** What follows from its standing. */
  consequence?: string;
}

function stateOf(of: Standing): string {
  if (isActive(of)) return `active${of.comeback ? ' again' : ''}${of.isOnProbation ? ', on probation' : ''}`;
  return of.isBuiltOn ? 'still in use: the active release builds on it' : 'no longer active';
}

export function StandingNotice({ agent, of, subject, consequence }: StandingProps) {
  const { isAdmin } = useMe();
  return (
    <Notice tone={isInForce(of) ? 'info' : 'warn'} title={`${subject} is ${stateOf(of)}.`}>
      <Changes of={of} />
      {!isInForce(of) && of.removal?.cause === 'maintenance' && <p>That repair is no longer in use either.</p>}
      {isAdmin && !isActive(of) && (
        <p>
          New jobs now get <ReleaseLink agent={agent} id={of.activeRelease} />.
        </p>
      )}
      {consequence && <p>{consequence}</p>}
    </Notice>
  );
}
