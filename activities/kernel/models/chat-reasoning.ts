// Chat-completions servers disagree about the field that holds reasoning, and each wants back the one that it sent.
// The AI SDK's provider for them keeps only the text, and always sends it as `reasoning_content`.
import type { SharedV3ProviderOptions } from '@ai-sdk/provider';
import { asStored, isRecord, type JsonObject } from '../../../core/kernel/base/json.js';
import { textOf, type Message, type Part, type ReasoningFields } from '../../../core/kernel/turns/transcript.js';
import type { Workaround } from './dialects.js';

const TEXT_FIELDS = ['reasoning_content', 'reasoning'] as const;

/** The types of OpenRouter's details that stream in pieces, and the field that grows. */
const STREAMED_DETAILS = new Map([
  ['reasoning.text', 'text'],
  ['reasoning.summary', 'summary'],
]);

/** Notes, from a reply's raw chunks, which fields its reasoning came in. */
export class ReasoningFieldReader {
  readonly #names = new Set<(typeof TEXT_FIELDS)[number]>();
  readonly #details: JsonObject[] = [];
  #sawDelta = false;
  /** The size of the details that are kept. */
  chars = 0;

  add(chunk: unknown): void {
    const choice: unknown = isRecord(chunk) && Array.isArray(chunk.choices) ? chunk.choices[0] : undefined;
    if (!isRecord(choice) || !isRecord(choice.delta)) return;
    const { delta } = choice;
    this.#sawDelta = true;
    for (const name of TEXT_FIELDS) if (typeof delta[name] === 'string') this.#names.add(name);
    if (Array.isArray(delta.reasoning_details))
      for (const detail of delta.reasoning_details.filter(isRecord)) this.#addDetail(asStored(detail) as JsonObject);
  }

  #addDetail(detail: JsonObject): void {
    const last = this.#details.at(-1);
    const field = typeof detail.type === 'string' ? STREAMED_DETAILS.get(detail.type) : undefined;
    // A signature ends its block.
    const continues = last && last.type === detail.type && last.index === detail.index && !last.signature;
    if (!field || !continues) {
      this.chars += JSON.stringify(detail).length;
      return void this.#details.push(detail);
    }
    const pieceOf = (each: JsonObject) => (typeof each[field] === 'string' ? each[field] : '');
    this.chars += pieceOf(detail).length;
    const whole = pieceOf(last) + pieceOf(detail);
    const given = Object.entries(detail).filter(([, value]) => value !== null && value !== '');
    Object.assign(last, Object.fromEntries(given), { [field]: whole });
  }

  /** The parts, with the fields noted on the first reasoning part. One is added if the fields were empty. */
  noteOn(parts: Part[]): Part[] {
    if (!this.#sawDelta) return parts;
    const fields: ReasoningFields = {
      names: [...this.#names],
      ...(this.#details.length > 0 && { details: this.#details }),
    };
    const first = parts.find((part) => part.type === 'reasoning');
    if (first) return parts.map((part) => (part === first ? { ...part, fields } : part));
    return fields.names.length > 0 || fields.details ? [{ type: 'reasoning', text: '', fields }, ...parts] : parts;
  }
}

function fieldsOf(parts: Part[]): ReasoningFields | undefined {
  return parts.flatMap((part) => (part.type === 'reasoning' ? (part.fields ?? []) : []))[0];
}

/** Gives the options that put one of these replies' reasoning in its fields. Only the SDK's generic provider reads them. */
export function reasoningFieldWriter(
  messages: Message[],
  workarounds: ReadonlySet<Workaround>,
): (parts: Part[]) => SharedV3ProviderOptions {
  // A server that sends `reasoning_content` may want it on every reply, also on one that came without.
  const isAlwaysWanted =
    workarounds.has('always_reasoning_content') ||
    messages.some(
      (message) => message.role === 'assistant' && fieldsOf(message.parts)?.names.includes('reasoning_content'),
    );

  return (parts) => {
    // An undefined field overrides the provider's own, and is left out of the request.
    if (workarounds.has('no_reasoning_fields')) return { openaiCompatible: { reasoning_content: undefined } };
    const text = textOf(parts, 'reasoning');
    // A reply stored by Longwatch's first release does not record which field held its reasoning.
    const { names, details } = fieldsOf(parts) ?? { names: text ? ['reasoning_content'] : [] };
    return {
      openaiCompatible: {
        reasoning_content: isAlwaysWanted || names.includes('reasoning_content') ? text : undefined,
        reasoning: text && names.includes('reasoning') ? text : undefined,
        reasoning_details: details,
      },
    };
  };
}
