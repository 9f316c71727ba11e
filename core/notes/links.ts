import { posix } from 'node:path';
import { keyOf } from '../kernel/base/paths.js';
import { percentDecode } from '../kernel/base/text.js';
import { MARKDOWN } from './extension.js';
import type { NoteLink } from './link-targets.js';
import { anchorKey, linkKey, URL_START, type Link } from './markdown.js';
import { hasAnchor, INDEX_NAMES, type Outline } from './outline.js';
import { notePathSchema } from './paths.js';

export interface Destination {
  /** None for a dead link, and several for an ambiguous one. */
  notes: Outline[];
  anchor: string;
  /** The path that the link spells out. A new note there would mend a dead link. */
  wanted: string;
}

/** What a link leads to, if it is not meant for a note. */
type NotANote = { kind: 'web' | 'attachment' | 'folder'; name: string };

/** How many of the notes that an ambiguous link may mean are named. */
const CANDIDATES = 5;

/** Any file's extension, but not the end of `Release 1.2`, `Dr. Who` or `St.Louis`. */
const EXTENSION = /\.(\d?[a-z][a-z\d]*|\d?[A-Z][A-Z\d]*)$/;
/** These are files in any letter case. */
const KNOWN_EXTENSION =
  /\.(png|jpe?g|gif|svg|webp|avif|bmp|pdf|mp[34]|m4a|wav|ogg|webm|mov|csv|txt|zip|docx?|xlsx?|canvas|excalidraw|drawio|ipynb|jsonl|geojson|parquet|sqlite3?|pages|numbers|sketch|blend)$/i;
/** In a wiki link, `proj.ideas` is far more likely a note in a hierarchy than a file. */
const LONG_ENDING = /\.\w{5,}$/;
/** In a wiki link, `Node.js` is far more likely a note about it than a script. */
const LIBRARY_NAME = /^[A-Z]\w*\.js$/;
/** A path that says where it starts. Any other may also be a note's name, or the end of its path. */
const EXPLICIT_PATH = /^\.{0,2}\//;

/** Finds where the links among one scope's notes lead. */
export class Links {
  readonly #byPath = new Map<string, Outline>();
  readonly #byEnding = new Map<string, Outline[]>();
  readonly #byAlias = new Map<string, Outline[]>();
  /** Caches the notes that an ambiguous link may mean, by the linking folder and the link's target. */
  readonly #nearest = new Map<string, Outline[]>();
  readonly #folders = new Set(['.']);

  constructor(notes: Outline[]) {
    for (const note of notes) {
      const key = keyOf(note.path);
      const names = key.split('/');
      this.#byPath.set(key, note);
      for (let end = 1; end < names.length; end++) this.#folders.add(names.slice(0, end).join('/'));
      for (const from of names.keys()) append(this.#byEnding, names.slice(from).join('/'), note);
      for (const alias of new Set(note.aliases.map(keyOf))) append(this.#byAlias, alias, note);
    }
  }

  follow(from: Outline, { target, isWiki, isEmbed, definedAs }: Link): Destination | NotANote {
    if (!isWiki) return this.#followUrl(from, target);
    const [name, anchor] = split(target);
    if (definedAs !== undefined) {
      const defined = this.#followUrl(from, definedAs);
      if ('notes' in defined && defined.notes.length > 0) return { ...defined, anchor };
      if (URL_START.test(definedAs)) return defined;
    }
    if (name === '') return { notes: [from], anchor, wanted: from.path };
    const isExplicit = EXPLICIT_PATH.test(name);
    const wanted = isExplicit ? pathFrom(from, name) : name;
    const byPath = isExplicit ? this.#at(wanted) : this.#named(from, name);
    const notes = byPath.length > 0 ? byPath : (this.#byAlias.get(keyOf(name)) ?? []);
    if (notes.length > 0) return { notes, anchor, wanted };
    if (name.includes('://')) return { kind: 'web', name: target };
    if (isAttachment(name) && (isEmbed || !looksLikeNote(name))) return { kind: 'attachment', name };
    return { notes, anchor, wanted };
  }

  /** Where each of a note's links leads, as the API tells it. */
  describe(from: Outline): NoteLink[] {
    return from.links.map((link) => this.#describe(from, link));
  }

  #describe(from: Outline, link: Link): NoteLink {
    const found = this.follow(from, link);
    const blank = { key: linkKey(link), target: link.target, paths: [], anchor: null, name: null };
    if ('kind' in found) return { ...blank, ...found };
    const kind = verdictOn(found);
    const name = kind === 'dead_link' ? (notePathSchema.safeParse(found.wanted).data ?? null) : null;
    return { ...blank, kind, paths: candidatesOf(found), anchor: found.anchor || null, name };
  }

  /** From the note's own folder, as in any Markdown. Failing that by name, as Obsidian does. */
  #followUrl(from: Outline, url: string): Destination | NotANote {
    if (URL_START.test(url)) return { kind: 'web', name: url };
    const [address, fragment] = split(url);
    // A question mark starts a query, unless it is part of the file's name.
    const name = percentDecode(/^[^=]*\.md$/i.test(address) ? address : address.replace(/\?.*/, ''));
    const anchor = percentDecode(fragment);
    if (name === '') return { notes: [from], anchor, wanted: from.path };
    const wanted = pathFrom(from, name);
    const notes = this.#at(wanted);
    if (notes.length > 0) return { notes, anchor, wanted };
    if (this.#folders.has(keyOf(wanted))) return { kind: 'folder', name };
    const named = EXPLICIT_PATH.test(name) ? [] : this.#named(from, name);
    if (named.length === 0 && isAttachment(name)) return { kind: 'attachment', name };
    if (named.length === 0 && this.#folders.has(keyOf(name))) return { kind: 'folder', name };
    return { notes: named, anchor, wanted };
  }

  #at(path: string): Outline[] {
    const note = keysFor(path)
      .map((key) => this.#byPath.get(key))
      .find(Boolean);
    return note ? [note] : [];
  }

  /** A whole path wins over the end of a longer one. */
  #named(from: Outline, name: string): Outline[] {
    for (const key of keysFor(name)) {
      const whole = this.#byPath.get(key);
      const notes = whole ? [whole] : this.#byEnding.get(key);
      if (notes) return notes.length > 1 ? this.#nearestTo(posix.dirname(keyOf(from.path)), key, notes) : notes;
    }
    return [];
  }

  /** Of several notes that fit, Obsidian prefers those in the linking note's folder, and then those below it. */
  #nearestTo(folder: string, ending: string, notes: Outline[]): Outline[] {
    const beside = this.#byPath.get(`${folder}/${ending}`);
    if (beside) return [beside];
    const key = `${folder}\n${ending}`;
    const below = this.#nearest.get(key) ?? notes.filter(({ path }) => keyOf(path).startsWith(`${folder}/`));
    this.#nearest.set(key, below);
    return below.length > 0 ? below : notes;
  }
}

export function verdictOn({ notes: [note, another], anchor }: Destination) {
  if (!note) return 'dead_link';
  if (another) return 'ambiguous_link';
  const key = anchorKey(anchor);
  // A browser takes #top to the start of any page.
  return key === '' || key === 'top' || hasAnchor(note, key) ? 'note' : 'dead_anchor';
}

export function candidatesOf({ notes }: Destination): string[] {
  return notes.slice(0, CANDIDATES).map(({ path }) => path);
}

function isAttachment(name: string): boolean {
  return KNOWN_EXTENSION.test(name) || (EXTENSION.test(name) && !MARKDOWN.test(name));
}

function looksLikeNote(name: string): boolean {
  return LIBRARY_NAME.test(name) || (LONG_ENDING.test(name) && !KNOWN_EXTENSION.test(name));
}

/** The note itself, else the index of a folder of that name. */
function keysFor(path: string): string[] {
  const key = keyOf(path).replace(/\/$/, '');
  return [`${key.replace(MARKDOWN, '')}.md`, ...INDEX_NAMES.map((index) => posix.join(key, index))];
}

function pathFrom({ path }: Outline, name: string): string {
  return posix.join(name.startsWith('/') ? '.' : posix.dirname(path), name).replace(/\/$/, '');
}

/** Of `note#heading#subheading`, the note and the last heading. */
function split(target: string): [string, string] {
  const [name = '', ...anchors] = target.split('#');
  return [name.trim(), anchors.at(-1) ?? ''];
}

function append(map: Map<string, Outline[]>, key: string, note: Outline): void {
  const notes = map.get(key);
  if (notes) notes.push(note);
  else map.set(key, [note]);
}
