import type { JsonObject } from './json.js';
import type { CallResult } from './results.js';

/** What a provider attached to a part, such as a signature. It is handed back as it came, and never read. */
export type ProviderMetadata = Record<string, JsonObject>;

export type Part =
  | { type: 'text' | 'reasoning'; text: string; metadata?: ProviderMetadata }
  | { type: 'call'; callId: string; providerId: string; tool: string; input: string; metadata?: ProviderMetadata };

export type CallPart = Extract<Part, { type: 'call' }>;

/** A stored message. `v` is the format's version: a change adds a version, and every earlier one stays readable. */
export type Message = { v: 1; role: 'user'; text: string } | { v: 1; role: 'assistant'; parts: Part[] };

export interface Transcript {
  messages: Message[];
  /** By call id. */
  results: Map<string, CallResult>;
}

export function textOf(parts: Part[], type: 'text' | 'reasoning'): string {
  return parts.map((part) => (part.type === type ? part.text : '')).join('');
}

export function callsOf(parts: Part[]): CallPart[] {
  return parts.filter((part) => part.type === 'call');
}
