import { Link } from 'wouter';
import type { Finding, FindingKind } from '../../core/notes/findings.js';
import type { NoteScope } from '../../core/notes/notes.js';
import { Text } from '../ui/text.js';
import { goToTop, noteHref } from './links.js';

const LABELS: Record<FindingKind, string> = {
  dead_link: 'Dead link',
  dead_anchor: 'Link to a missing heading',
  dead_index_entry: 'Dead link in an index',
  ambiguous_link: 'Link that fits several notes',
  orphan: 'Nothing links to it',
  duplicate: 'Same text as another note',
  bad_front_matter: 'The properties at the top cannot be read',
  contradiction: 'Contradiction',
  expired_fact: 'No longer true',
  personal_matter: 'Personal matter',
  unattributed_fact: 'Claim with no source',
};

export function FindingText({ scope, finding }: { scope: NoteScope; finding: Finding }) {
  const { kind, path: own, detail, related } = finding;
  return (
    <span>
      <span className="notes-kind">{LABELS[kind]}</span> {detail && <Text>{detail}</Text>}
      {related
        .filter((other) => other !== own)
        .map((other, at) => (
          <span key={at} className="muted">
            {at === 0 ? ' See ' : ', '}
            <Link href={noteHref({ scope, path: other })} onClick={goToTop}>
              <Text>{other}</Text>
            </Link>
          </span>
        ))}
    </span>
  );
}

export function FindingList({ scope, findings }: { scope: NoteScope; findings: Finding[] }) {
  return (
    <ul className="plain stack tight notes-findings">
      {findings.map((finding, at) => (
        <li key={at} className="split">
          <span className="muted small number">{finding.line ? `Line ${finding.line}` : 'The note'}</span>
          <FindingText scope={scope} finding={finding} />
        </li>
      ))}
    </ul>
  );
}
