import { setImmediate } from 'node:timers/promises';
import { keyOf } from '../../core/kernel/base/paths.js';
import type { Finding, FindingKind } from '../../core/notes/findings.js';
import { hash, toDetail } from './findings.js';
import { Links, type Destination } from './links.js';
import { anchorKey, INDEX_NAMES, type Outline } from './markdown.js';

/** Notes that are read without following a link. */
const ENTRY_POINTS = [...INDEX_NAMES, 'preferences.md'];
const RELATED = 5;

/** Runs the checks that need no model. */
export async function checkNotes(notes: Outline[]): Promise<Finding[]> {
  const findings = new Map<string, Finding>();
  function report(kind: FindingKind, { path }: Outline, about: string, more: Partial<Finding> = {}): void {
    const id = hash(kind, keyOf(path), about);
    if (!findings.has(id)) findings.set(id, { id, kind, path, line: null, related: [], detail: null, ...more });
  }

  const links = new Links(notes);
  // Keyed by the array of targets, because thousands of ambiguous links may share one array of thousands of notes.
  const reached = new Map<Outline[], Set<Outline>>();
  for (const note of notes) {
    // The worker has heartbeats to send.
    await setImmediate();
    for (const link of note.links) {
      const destination = links.follow(note, link);
      if (!destination) continue;
      reached.set(destination.notes, (reached.get(destination.notes) ?? new Set<Outline>()).add(note));
      const kind = problemOf(note, destination);
      if (!kind) continue;
      const related = destination.notes.slice(0, RELATED).map(({ path }) => path);
      report(kind, note, keyOf(link.target), { line: link.line, related, detail: toDetail(link.target) });
    }
  }
  const linked = new Set([...reached].flatMap(([to, from]) => to.filter((note) => from.size > 1 || !from.has(note))));

  const originals = new Map<string, Outline>();
  for (const note of notes) {
    if (note.badLine) report('bad_front_matter', note, '', { line: note.badLine });
    if (!linked.has(note) && !ENTRY_POINTS.includes(keyOf(note.path))) report('orphan', note, '');
    if (!note.bodyHash) continue;
    const original = originals.get(note.bodyHash);
    if (original) report('duplicate', note, '', { related: [original.path] });
    else originals.set(note.bodyHash, note);
  }
  return [...findings.values()];
}

function problemOf(from: Outline, { notes: [note, another], anchor }: Destination): FindingKind | undefined {
  if (!note) return from.isIndex ? 'dead_index_entry' : 'dead_link';
  if (another) return 'ambiguous_link';
  const key = anchorKey(anchor);
  // A browser takes #top to the start of any page.
  return key === '' || key === 'top' || note.anchors.has(key) ? undefined : 'dead_anchor';
}
