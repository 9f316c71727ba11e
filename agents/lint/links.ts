import { posix } from 'node:path';
import { keyOf, MARKDOWN } from '../../core/note-paths.js';
import { ancestorsOf } from '../../core/workspace-paths.js';
import { INDEX_NAMES, type Link, type Outline } from './markdown.js';

export interface Destination {
  /** None for a dead link, and several for an ambiguous one. */
  notes: Outline[];
  anchor: string;
}

const URL_START = /^([a-z][a-z\d+.-]*:|\/\/|www\.)/i;
const ANY_EXTENSION = /\.[a-z][a-z\d]*$/i;
/** A wiki link such as `[[Node.js]]` may well mean a note, so only these are taken for attachments. */
const ATTACHMENT =
  /\.(png|jpe?g|gif|svg|webp|avif|bmp|pdf|mp[34]|m4a|wav|ogg|webm|mov|canvas|csv|txt|zip|docx?|xlsx?)$/i;

/** Finds where the links among one scope's notes lead. */
export class Links {
  readonly #byPath = new Map<string, Outline>();
  readonly #byEnding = new Map<string, Outline[]>();
  readonly #byAlias = new Map<string, Outline[]>();
  readonly #folders = new Set(['.']);

  constructor(notes: Outline[]) {
    for (const note of notes) {
      const key = keyOf(note.path);
      const names = key.split('/');
      this.#byPath.set(key, note);
      for (const folder of ancestorsOf(key)) this.#folders.add(folder);
      for (const from of names.keys()) append(this.#byEnding, names.slice(from).join('/'), note);
      for (const alias of new Set(note.aliases.map(keyOf))) append(this.#byAlias, alias, note);
    }
  }

  /** Undefined for a link to something other than a note, such as a web page, an image or a folder. */
  follow(from: Outline, { target, isWiki, definedAs }: Link): Destination | undefined {
    if (!isWiki) return this.#followUrl(from, target);
    const [name, anchor] = split(target);
    if (definedAs !== undefined) {
      const defined = this.#followUrl(from, definedAs);
      if (defined?.notes.length) return { notes: defined.notes, anchor };
      if (URL_START.test(definedAs)) return undefined;
    }
    const notes = name === '' ? [from] : /^\.{0,2}\//.test(name) ? this.#at(pathFrom(from, name)) : this.#named(name);
    return notes.length === 0 && (ATTACHMENT.test(name) || name.includes('://')) ? undefined : { notes, anchor };
  }

  #followUrl(from: Outline, url: string): Destination | undefined {
    if (URL_START.test(url)) return undefined;
    const [address, fragment] = split(url);
    const [name, anchor] = [decode(address.replace(/\?.*/, '')), decode(fragment)];
    if (name === '') return { notes: [from], anchor };
    const path = pathFrom(from, name);
    const notes = this.#at(path);
    const isOther = this.#folders.has(keyOf(path)) || (ANY_EXTENSION.test(name) && !MARKDOWN.test(name));
    return notes.length === 0 && isOther ? undefined : { notes, anchor };
  }

  #at(path: string): Outline[] {
    const note = keysFor(path)
      .map((key) => this.#byPath.get(key))
      .find(Boolean);
    return note ? [note] : [];
  }

  /** A whole path wins over the end of a longer one, and both over an alias. */
  #named(name: string): Outline[] {
    for (const key of keysFor(name)) {
      const whole = this.#byPath.get(key);
      const notes = whole ? [whole] : this.#byEnding.get(key);
      if (notes) return notes;
    }
    return this.#byAlias.get(keyOf(name)) ?? [];
  }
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

function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function append(map: Map<string, Outline[]>, key: string, note: Outline): void {
  const notes = map.get(key);
  if (notes) notes.push(note);
  else map.set(key, [note]);
}
