import type { Finding, FindingKind } from '../../core/notes/findings.js';
import type { NoteScope } from '../../core/notes/notes.js';
import type { NewNotification } from '../../core/notifications/notifications.js';
import { shorten, visible } from '../../core/kernel/base/text.js';

const LABELS: Record<FindingKind, string> = {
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

const LISTED = 10;

export function toNotification(scope: NoteScope, fresh: Finding[]): NewNotification {
  const lines = fresh.slice(0, LISTED).map(({ kind, path, line, related: [other], detail }) => {
    const where = `${shorten(path, 100)}${line ? `:${line}` : ''}`;
    const what = `${LABELS[kind]}${detail ? `: ${detail}` : ''}${other ? ` (see ${shorten(other, 100)})` : ''}`;
    return shorten(visible(`${where}: ${what}`), 300);
  });
  const rest = fresh.length > LISTED ? `And ${fresh.length - LISTED} more. ` : '';
  return {
    title: `${fresh.length} new finding${fresh.length === 1 ? '' : 's'} in ${scope === 'shared' ? 'the shared' : 'your'} notes`,
    body: `${lines.join('\n')}\n\n${rest}In the console, the Findings tab under Notes lists all that are open.`,
  };
}
