import { createHash } from 'node:crypto';
import type { NoteScope } from '../../core/notes.js';
import type { NewNotification } from '../../core/notifications.js';
import { shorten, visible } from '../../core/text.js';

const LABELS = {
  dead_link: 'dead link',
  dead_anchor: 'link to a missing heading or block',
  dead_index_entry: 'dead index entry',
  ambiguous_link: 'ambiguous link',
  orphan: 'nothing links to it',
  duplicate: 'duplicate',
  bad_front_matter: 'front matter that is not valid YAML',
  contradiction: 'contradiction',
  expired_fact: 'expired fact',
  personal_matter: 'personal matter',
  unattributed_fact: 'unattributed fact',
};
export type FindingKind = keyof typeof LABELS;

export interface Finding {
  /** The same for as long as the fault is, wherever in its note it moves. */
  id: string;
  kind: FindingKind;
  path: string;
  line: number | null;
  /** The other notes that it concerns. */
  related: string[];
  /** A link's target, or the model's reason. Always null for a shared note. */
  detail: string | null;
}

/** The `output` of a lint job. */
export interface LintReport {
  scope: NoteScope;
  notes: number;
  /** All that are open, by path and line. */
  findings: (Finding & { isNew: boolean })[];
  /** How many more there are than can be listed. */
  omitted: number;
  /** How many notes the model has yet to read, in whole or in part. */
  unreviewed: number;
}

/** Short, since the state holds thousands. */
export function mark(...parts: string[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('base64url').slice(0, 11);
}

export function toDetail(text: string): string {
  return shorten(text.toWellFormed().replace(/[\s\p{Cc}]+/gu, ' '), 160);
}

const LISTED = 10;

export function toNotification(scope: NoteScope, fresh: Finding[], jobId: string): NewNotification {
  const lines = fresh.slice(0, LISTED).map(({ kind, path, line, related: [other], detail }) => {
    const where = `${shorten(path, 100)}${line ? `:${line}` : ''}`;
    const what = `${LABELS[kind]}${detail ? `: ${detail}` : ''}${other ? ` (see ${shorten(other, 100)})` : ''}`;
    return shorten(visible(`${where}: ${what}`), 300);
  });
  const rest = fresh.length > LISTED ? `And ${fresh.length - LISTED} more. ` : '';
  return {
    title: `${fresh.length} new finding${fresh.length === 1 ? '' : 's'} in ${scope === 'shared' ? 'the shared' : 'your'} notes`,
    body: `${lines.join('\n')}\n\n${rest}\`longwatch show ${jobId}\` lists all that are open.`,
  };
}
