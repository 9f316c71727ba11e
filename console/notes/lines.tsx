import { Fragment } from 'react';
import type { Finding } from '../../core/notes/findings.js';
import type { Note } from '../../core/notes/notes.js';
import { Block, Text } from '../ui/text.js';
import { FindingText } from './finding.js';

/** A note can have 100,000 lines, which is too many to render one element each. */
const MAX_NUMBERED_LINES = 5000;

/** A note's text as it is stored, with each finding under its line. */
export function Lines({ note: { scope, text }, findings }: { note: Note; findings: Finding[] }) {
  const lines = text.replace(/\n$/, '').split('\n');
  if (lines.length > MAX_NUMBERED_LINES)
    return (
      <section aria-label="Source">
        <Block>{text}</Block>
      </section>
    );
  const flagged = new Set(findings.map(({ line }) => line));
  return (
    <section className="card notes-text" aria-label="Source">
      {lines.map((line, at) => (
        <Fragment key={at}>
          <div className={flagged.has(at + 1) ? 'notes-line mono notes-flagged' : 'notes-line mono'} data-line={at + 1}>
            <Text>{line || '\n'}</Text>
          </div>
          {flagged.has(at + 1) &&
            findings
              .filter((finding) => finding.line === at + 1)
              .map((finding, nth) => (
                <p key={nth} className="notes-remark notes-flagged small">
                  <FindingText scope={scope} finding={finding} />
                </p>
              ))}
        </Fragment>
      ))}
    </section>
  );
}
