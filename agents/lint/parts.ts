import { keyOf } from '../../core/kernel/base/paths.js';
import type { NoteFile } from '../../core/notes/notes.js';
import { slice } from '../../core/kernel/base/text.js';
import { hash, lineHash } from '../../core/notes/hashes.js';

const PART_CHARS = 8000;
const PIECE_CHARS = 2000;
/** What a line's number, and a part's heading, add to a prompt. */
const LINE_OVERHEAD = 9;
const PART_OVERHEAD = 30;

/** As much of a note as is given to the model in one piece. Most notes are one part. */
export interface Part {
  /** Changes with its text, and not with the numbers of its lines. */
  id: string;
  path: string;
  /** Sorts by note, then by position in the note. */
  place: string;
  lines: { number: number; text: string; hash: string }[];
  chars: number;
}

export function partsOf({ path, text }: NoteFile): Part[] {
  const key = keyOf(path);
  const groups: Pick<Part, 'lines' | 'chars'>[] = [];
  // Each line costs far more memory than a few characters do.
  let linesLeft = 50 + text.length / 10;
  for (const [index, line] of text.split('\n').entries()) {
    if (!line.trim()) continue;
    if (linesLeft-- <= 0) break;
    const ofLine = lineHash(key, line);
    for (const piece of piecesOf(line.trimEnd())) {
      const chars = piece.length + LINE_OVERHEAD;
      let group = groups.at(-1);
      if (!group || group.chars + chars > PART_CHARS)
        groups.push((group = { lines: [], chars: path.length + PART_OVERHEAD }));
      group.lines.push({ number: index + 1, text: piece, hash: ofLine });
      group.chars += chars;
    }
  }
  return groups.map((group, index) => ({
    ...group,
    id: hash(key, ...group.lines.map((line) => line.text)),
    path,
    place: `${key}\t${String(index).padStart(4, '0')}`,
  }));
}

function* piecesOf(line: string): Generator<string> {
  for (let start = 0; start < line.length;) {
    const piece = slice(line, start, PIECE_CHARS);
    yield piece;
    start += piece.length;
  }
}

export function showPart({ path, lines }: Part): string {
  return [`Note ${JSON.stringify(path)}`, ...lines.map(({ number, text }) => `${number}| ${text}`)].join('\n');
}
