import type { Json, JsonObject } from './json.js';
import type { CallResult } from './results.js';

/** What a provider attached to a part, such as a signature. It is handed back as it came, and never read. */
export type ProviderMetadata = Record<string, JsonObject>;

export type Part =
  | { type: 'text' | 'reasoning'; text: string; metadata?: ProviderMetadata }
  | { type: 'call'; callId: string; providerId: string; tool: string; input: string; metadata?: ProviderMetadata };

export type CallPart = Extract<Part, { type: 'call' }>;

/** A stored message. `v` is the format's version: a change adds a version, and every earlier one stays readable. */
export type Message = { v: 1; role: 'user'; text: string } | ({ v: 1; role: 'assistant' } & Reply);

export interface Reply {
  parts: Part[];
  /** For an agent with an `output` schema, a reply without calls has one of these: its value, or what is wrong with it. */
  output?: Json;
  problem?: string;
  /** The revisions that the model had been sent, if any. */
  orientation?: string[];
}

/** Stands in for an entry and all before it. `asks` are people's messages, in their own words. */
export interface Summary {
  asks: string[];
  text: string;
}

export interface Transcript {
  summary?: Summary;
  /** Those after the summary. */
  messages: Message[];
  /** The entry of each message, if they were loaded from the store. */
  entryIds?: string[];
  /** By call id. */
  results: Map<string, CallResult>;
}

export function textOf(parts: Part[], type: 'text' | 'reasoning'): string {
  return parts.map((part) => (part.type === type ? part.text : '')).join('');
}

export function callsOf(parts: Part[]): CallPart[] {
  return parts.filter((part) => part.type === 'call');
}

/** A reply that asks for nothing more. */
export function isFinal(message: Message): boolean {
  return message.role === 'assistant' && message.problem === undefined && callsOf(message.parts).length === 0;
}
