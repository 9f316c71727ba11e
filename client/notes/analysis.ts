// Applies the lint's rules to notes as they are now. Results are cached, so that after an edit only that note is parsed.
import { setImmediate } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { keyOf } from '../../core/kernel/base/paths.js';
import { SharedReads } from '../../core/kernel/base/shared-reads.js';
import { findFaults } from '../../core/notes/checks.js';
import { byPlace, type Finding } from '../../core/notes/findings.js';
import { hash, lineHash } from '../../core/notes/hashes.js';
import type { NoteLink } from '../../core/notes/link-targets.js';
import { Links } from '../../core/notes/links.js';
import { placeFinding, type LinePlaces, type ModelFinding } from '../../core/notes/model-findings.js';
import type { NoteFile } from '../../core/notes/notes.js';
import { outlineOf, type Outline } from '../../core/notes/outline.js';
import type { Sql } from '../../store/kernel/base/database.js';
import { listNoteStamps, notesStamp, readStamped, type NoteStamp } from '../../store/notes/notes.js';

const MIB = 1024 * 1024;
/** Roughly the memory that one link, heading or finding takes. */
const ITEM_BYTES = 200;
const NOTES_AT_A_TIME = 50;
const MAX_LISTED = 20_000;
/** How many links are checked in one scope. They are all in memory at once. */
const MAX_CHECKED_LINKS = 100_000;

/** Entries expire, so that text from a deleted note does not stay in memory. */
function cacheOf<Value extends object>(maxSize: number) {
  return new LRUCache<string, Value>({ maxSize, ttl: 3_600_000, ttlAutopurge: true });
}

export interface CurrentFindings {
  /** By path and line. */
  listed: Finding[];
  total: number;
  /** By the key of the note's path. */
  counts: Map<string, number>;
  /** How many notes' links were not checked. */
  unchecked: number;
}

/** An outline without its links, which take most of the memory. It is all that a link to the note needs. */
type SlimOutline = Outline & { linkCount: number };

const slimOutlines = cacheOf<SlimOutline>(64 * MIB);
const outlines = cacheOf<Outline>(64 * MIB);
const foundLines = cacheOf<LinePlaces>(8 * MIB);
const findings = cacheOf<CurrentFindings>(32 * MIB);
const slimReads = new SharedReads<Map<NoteStamp, SlimOutline>>();
const findingReads = new SharedReads<CurrentFindings>();

interface Derivation<Value extends object> {
  cache: LRUCache<string, Value>;
  /** Stands for what `derive` depends on, besides the note. */
  variant?: string;
  derive(note: NoteFile): { value: Value; size: number };
}

/** A value for each of these notes, in their order. It reads only the notes whose value is not cached. */
async function mapNotes<Value extends object>(sql: Sql, notes: NoteStamp[], how: Derivation<Value>) {
  const keys = new Map(notes.map(({ id, stamp }) => [id, `${stamp} ${how.variant}`]));
  const values = new Map([...keys].map(([id, key]) => [id, how.cache.get(key)]));
  const missing = notes.filter(({ id }) => !values.get(id));
  while (missing.length > 0) {
    for (const note of await readStamped(sql, missing.splice(0, NOTES_AT_A_TIME))) {
      const { value, size } = how.derive(note);
      values.set(note.id, value);
      how.cache.set(keys.get(note.id) ?? '', value, { size: size + ITEM_BYTES });
      // The server has other requests to answer.
      await setImmediate();
    }
  }
  const found = new Map<NoteStamp, Value>();
  for (const note of notes) {
    const value = values.get(note.id);
    if (value) found.set(note, value);
  }
  return found;
}

function sizedOutline(note: NoteFile) {
  const value = outlineOf(note);
  // A link's target is a slice of the text, and keeps all of it in memory.
  return { value, size: note.text.length + value.anchors.length + ITEM_BYTES * value.links.length };
}

function sizedSlimOutline(note: NoteFile) {
  const outline = outlineOf(note);
  // The copy holds no slice of the text.
  const value = structuredClone({ ...outline, links: [], linkCount: outline.links.length });
  return { value, size: 2 * JSON.stringify(value).length };
}

function slimOutlinesOf(sql: Sql, owner: string): Promise<Map<NoteStamp, SlimOutline>> {
  return slimReads.read(owner, async () =>
    mapNotes(sql, await listNoteStamps(sql, owner), { cache: slimOutlines, derive: sizedSlimOutline }),
  );
}

/** Every note's outline. One whose links no longer fit within the limit has none, and counts as unchecked. */
async function outlinesToCheck(sql: Sql, owner: string): Promise<{ notes: Outline[]; unchecked: number }> {
  const slim = [...(await slimOutlinesOf(sql, owner))];
  const linking = slim.filter(([, { linkCount }]) => linkCount > 0);
  const checked: NoteStamp[] = [];
  let room = MAX_CHECKED_LINKS;
  for (const [note, { linkCount }] of linking) {
    if (linkCount > room) continue;
    room -= linkCount;
    checked.push(note);
  }
  const whole = await mapNotes(sql, checked, { cache: outlines, derive: sizedOutline });
  return {
    notes: slim.map(([note, outline]) => whole.get(note) ?? outline),
    unchecked: linking.length - checked.length,
  };
}

/** `note` may be an earlier version, or a deleted note. */
export async function resolveLinks(sql: Sql, owner: string, note: NoteFile): Promise<NoteLink[]> {
  const key = JSON.stringify([owner, hash(note.path, note.text)]);
  let from = outlines.get(key);
  if (!from) {
    const { value, size } = sizedOutline(note);
    outlines.set(key, (from = value), { size: size + ITEM_BYTES });
  }
  if (from.links.length === 0) return [];
  return new Links([...(await slimOutlinesOf(sql, owner)).values()]).describe(from);
}

/** What the checks in code find now, and those of the model's findings whose lines are still there. */
export function currentFindings(sql: Sql, owner: string, byModel: ModelFinding[]): Promise<CurrentFindings> {
  const subject = hash(JSON.stringify(byModel));
  return findingReads.read(JSON.stringify([owner, subject]), async () => {
    const key = JSON.stringify([owner, subject, await notesStamp(sql, owner)]);
    const cached = findings.get(key);
    if (cached) return cached;
    const found = await collectFindings(sql, owner, byModel);
    findings.set(key, found, { size: ITEM_BYTES * (1 + found.listed.length + found.counts.size) });
    return found;
  });
}

async function collectFindings(sql: Sql, owner: string, byModel: ModelFinding[]): Promise<CurrentFindings> {
  const { notes, unchecked } = await outlinesToCheck(sql, owner);
  const found: CurrentFindings = { listed: [], total: 0, counts: new Map(), unchecked };
  function add(finding: Finding): void {
    // One of the links that were not checked may lead to it.
    if (finding.kind === 'orphan' && unchecked > 0) return;
    const key = keyOf(finding.path);
    found.counts.set(key, (found.counts.get(key) ?? 0) + 1);
    if (found.total++ < MAX_LISTED) found.listed.push(finding);
  }
  const places = await findLines(sql, owner, new Set(byModel.flatMap(({ lines }) => lines)));
  byModel.flatMap((stored) => placeFinding(stored, places) ?? []).forEach(add);
  for (const batch of findFaults(notes)) {
    batch.forEach(add);
    await setImmediate();
  }
  found.listed.sort(byPlace);
  return found;
}

/** Where the lines that have these hashes are now. */
async function findLines(sql: Sql, owner: string, wanted: Set<string>): Promise<LinePlaces> {
  if (wanted.size === 0) return new Map();
  function derive({ path, text }: NoteFile) {
    const value: LinePlaces = new Map();
    const key = keyOf(path);
    const seen = new Set(['']);
    for (const [index, line] of text.split('\n').entries()) {
      if (seen.has(line.trim())) continue;
      seen.add(line.trim());
      const found = lineHash(key, line);
      if (wanted.has(found)) value.set(found, { path, line: index + 1 });
    }
    return { value, size: ITEM_BYTES * value.size };
  }
  const notes = await listNoteStamps(sql, owner);
  const byNote = await mapNotes(sql, notes, { cache: foundLines, variant: hash(...wanted), derive });
  return new Map([...byNote.values()].flatMap((places) => [...places]));
}
