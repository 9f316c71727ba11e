// The checks that need no model.
import { keyOf } from '../kernel/base/paths.js';
import { toDetail, type Finding, type FindingKind } from './findings.js';
import { hash } from './hashes.js';
import { candidatesOf, Links, verdictOn } from './links.js';
import { INDEX_NAMES, type Outline } from './outline.js';

/** Notes that are read without following a link. */
const ENTRY_POINTS = [...INDEX_NAMES, 'preferences.md'];

function finding(kind: FindingKind, { path }: Outline, about = '', more: Partial<Finding> = {}): Finding {
  return { id: hash(kind, keyOf(path), about), kind, path, line: null, related: [], detail: null, ...more };
}

/** Yields the findings in batches, so that the caller can let other work run in between. */
export function* findFaults(notes: Outline[]): Generator<Finding[]> {
  const links = new Links(notes);
  // Keyed by the array of targets, because thousands of ambiguous links may share one array of thousands of notes.
  const reached = new Map<Outline[], Set<Outline>>();
  for (const note of notes) {
    const found = new Map<string, Finding>();
    for (const link of note.links) {
      const to = links.follow(note, link);
      if ('kind' in to) continue;
      if (to.notes.length > 0) reached.set(to.notes, (reached.get(to.notes) ?? new Set<Outline>()).add(note));
      const verdict = verdictOn(to);
      if (verdict === 'note') continue;
      const kind = verdict === 'dead_link' && note.isIndex ? 'dead_index_entry' : verdict;
      const more = { line: link.line, related: candidatesOf(to), detail: toDetail(link.target) };
      const fault = finding(kind, note, keyOf(link.target), more);
      if (!found.has(fault.id)) found.set(fault.id, fault);
    }
    yield [...found.values()];
  }
  const linked = new Set([...reached].flatMap(([to, from]) => to.filter((note) => from.size > 1 || !from.has(note))));
  yield faultsOfWholeNotes(notes, linked);
}

function faultsOfWholeNotes(notes: Outline[], linked: Set<Outline>): Finding[] {
  const found: Finding[] = [];
  const originals = new Map<string, Outline>();
  for (const note of notes) {
    if (note.badLine) found.push(finding('bad_front_matter', note, '', { line: note.badLine }));
    if (!linked.has(note) && !ENTRY_POINTS.includes(keyOf(note.path))) found.push(finding('orphan', note));
    if (!note.bodyHash) continue;
    const original = originals.get(note.bodyHash);
    if (original) found.push(finding('duplicate', note, '', { related: [original.path] }));
    else originals.set(note.bodyHash, note);
  }
  return found;
}
