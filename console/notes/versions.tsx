import { Link } from 'wouter';
import type { NoteAuthor, NoteInfo } from '../../core/notes/notes.js';
import { path } from '../ui/links.js';
import { useMe } from '../api/session.js';
import { Badge } from '../ui/states.js';
import { Text } from '../ui/text.js';
import { Time } from '../ui/time.js';
import { goToTop, noteHref } from './links.js';

export function Author({ author: { user, agent, jobId } }: { author: NoteAuthor }) {
  const isMe = useMe().id === user;
  if (!agent) return <Text>{isMe ? 'you' : user}</Text>;
  // Another user's job cannot be opened.
  return isMe && jobId ? <Link href={path`/jobs/${jobId}`}>{agent}</Link> : <Text>{`${agent}, for ${user}`}</Text>;
}

export function Versions({ versions, shown }: { versions: NoteInfo[]; shown: number | undefined }) {
  return (
    <ul className="card list">
      {versions.map((each, at) => (
        <li key={each.version} className="row apart">
          <span className="row">
            {each.deleted || each.version === shown ? (
              <span>Version {each.version}</span>
            ) : (
              <Link href={noteHref(each, at === 0 ? {} : { version: each.version })} onClick={goToTop}>
                Version {each.version}
              </Link>
            )}
            {each.deleted ? <Badge>Deleted</Badge> : each.version === shown && <Badge tone="info">Shown</Badge>}
          </span>
          <span className="muted small">
            By <Author author={each.author} />, <Time at={each.writtenAt} />
          </span>
        </li>
      ))}
    </ul>
  );
}
