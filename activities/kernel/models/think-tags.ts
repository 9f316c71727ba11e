// Reasoning that a model writes into its text, as in `<think>Two charges.</think>Refund one.`
// Only tags that open a reply count. The AI SDK's `extractReasoningMiddleware` takes a tag anywhere, and so would cut
// an answer that quotes one.
import type { Part } from '../../../core/kernel/turns/transcript.js';

/** The tags used by Qwen and DeepSeek R1, Amazon Nova, Gemma and Magistral, in that order. */
const TAGS = [
  ['<think>', '</think>'],
  ['<thinking>', '</thinking>'],
  ['<thought>', '</thought>'],
  ['[THINK]', '[/THINK]'],
] as const;

/** `markup` is a tag, with the white space around it. */
interface Piece {
  kind: 'text' | 'reasoning' | 'markup';
  text: string;
}

/** Splits a reply's text as it streams in. The pieces, joined, are the text. */
export class ThinkTagSplitter {
  /** Buffered text that may be the start of a tag. */
  #held = '';
  #closingTag: string | undefined;
  #sawTag = false;
  #isAnswering = false;

  push(delta: string): Piece[] {
    this.#held += delta;
    const pieces: Piece[] = [];
    for (let piece = this.#next(); piece; piece = this.#next()) pieces.push(piece);
    return pieces;
  }

  end(): Piece[] {
    return this.#held ? [this.#take(this.#closingTag ? 'reasoning' : 'text', this.#held.length)] : [];
  }

  #next(): Piece | undefined {
    if (!this.#held) return undefined;
    if (this.#isAnswering) return this.#take('text', this.#held.length);
    return this.#closingTag ? this.#nextInsideTag(this.#closingTag) : this.#nextBeforeAnswer();
  }

  #nextBeforeAnswer(): Piece | undefined {
    const rest = this.#held.trimStart();
    const spaces = this.#held.length - rest.length;
    if (spaces > 0 && this.#sawTag) return this.#take('markup', spaces);
    const [opening, closing] = TAGS.find(([tag]) => rest.startsWith(tag)) ?? [];
    if (opening) {
      [this.#closingTag, this.#sawTag] = [closing, true];
      return this.#take('markup', spaces + opening.length);
    }
    // A reply of endless white space is not held, since all of it would be searched again with each delta.
    if (spaces < 100 && TAGS.some(([tag]) => tag.startsWith(rest))) return undefined;
    this.#isAnswering = true;
    return this.#next();
  }

  #nextInsideTag(closing: string): Piece | undefined {
    const at = this.#held.indexOf(closing);
    if (at === 0) {
      this.#closingTag = undefined;
      return this.#take('markup', closing.length);
    }
    if (at > 0) return this.#take('reasoning', at);
    const tail = this.#held.slice(-closing.length);
    const maybeTag = tail.slice(Math.max(0, tail.lastIndexOf(closing.charAt(0))));
    const length = this.#held.length - (closing.startsWith(maybeTag) ? maybeTag.length : 0);
    return length > 0 ? this.#take('reasoning', length) : undefined;
  }

  #take(kind: Piece['kind'], length: number): Piece {
    const text = this.#held.slice(0, length);
    this.#held = this.#held.slice(length);
    return { kind, text };
  }
}

/** Moves tagged text at the start of a reply into a reasoning part. The part keeps the tags, so they can be sent back. */
export function separateTaggedReasoning(parts: Part[]): Part[] {
  const first = parts.find((part) => part.type === 'text' && part.text.trim());
  if (first?.type !== 'text') return parts;
  const splitter = new ThinkTagSplitter();
  const split = [...splitter.push(first.text), ...splitter.end()];
  const pieces = split.some(({ kind }) => kind === 'markup') ? split : splitAtClosingTag(first.text);
  if (!pieces) return parts;

  const joined = (wanted: Piece['kind']) => pieces.map(({ kind, text }) => (kind === wanted ? text : '')).join('');
  const answer = joined('text');
  const tagged = first.text.slice(0, first.text.length - answer.length);
  const reasoning: Part = { type: 'reasoning', text: joined('reasoning').trim(), tagged };
  return parts.flatMap((part) => (part === first ? [reasoning, { ...first, text: answer }] : [part]));
}

/** Some chat templates put `<think>` at the end of the prompt, so that the reply has only the closing tag. */
function splitAtClosingTag(text: string): Piece[] | undefined {
  const match = /<\/think>\s*/.exec(text);
  if (!match) return undefined;
  const [before, after] = [text.slice(0, match.index), text.slice(match.index + match[0].length)];
  if (isQuotedTag(before, after)) return undefined;
  return [
    { kind: 'reasoning', text: before },
    { kind: 'text', text: after },
  ];
}

/** Whether a lone `</think>` between these texts is part of an answer, as in `End it with </think>.` */
function isQuotedTag(before: string, after: string): boolean {
  const isInside = (mark: string, text: string) => text.split(mark).length % 2 === 0;
  if (before.includes('<think>') || isInside('```', before)) return true;
  if (/^[[{]/.test(after) && isJson(after)) return false;
  const line = before.slice(before.lastIndexOf('\n') + 1);
  const isInSentence = /[^\s.!?。！？] $/.test(line.slice(-2)) || /^[,.;)”’']/.test(after);
  return isInSentence || isInside('`', line) || isInside('**', line) || (isInside('"', line) && /["{[]"|"$/.test(line));
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Whether the reply ended inside a think tag. */
export function hasUnclosedTag(parts: Part[]): boolean {
  const tagged = parts
    .map((part) => (part.type === 'reasoning' ? (part.tagged ?? '') : ''))
    .join('')
    .trimEnd();
  return tagged !== '' && !TAGS.some(([, closing]) => tagged.endsWith(closing));
}

/** The reverse of `separateTaggedReasoning`: the parts as the model wrote them. */
export function restoreTaggedReasoning(parts: Part[]): Part[] {
  if (!parts.some((part) => part.type === 'reasoning')) return parts;
  return parts.flatMap((part, index) => {
    if (part.type === 'reasoning' && part.tagged !== undefined) return [];
    const before = parts[index - 1];
    return part.type === 'text' && before?.type === 'reasoning' && before.tagged !== undefined
      ? [{ ...part, text: before.tagged + part.text }]
      : [part];
  });
}
