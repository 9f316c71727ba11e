import { isDeeperThan, isRecord } from '../kernel/base/json.js';
import { LIMITS } from '../kernel/base/limits.js';
import { shorten } from '../kernel/base/text.js';

/** A call's result as text. It never throws, because the call has already happened. */
export function textOfResult({ content, structuredContent }: Record<string, unknown>): string {
  const blocks = (Array.isArray(content) ? content : []).filter(isRecord);
  const parts = blocks.map(textOfBlock);
  // It can be any JSON value, but some servers write null for none.
  if (
    structuredContent !== undefined &&
    structuredContent !== null &&
    !isDeeperThan(structuredContent, LIMITS.nesting)
  ) {
    if (!isRepeatedInText(blocks, structuredContent)) parts.push(JSON.stringify(structuredContent));
  }
  return parts.join('\n') || '[The call returned nothing.]';
}

/** Whether the text blocks already hold the structured content. Most servers send both, but some only a summary. */
function isRepeatedInText(blocks: Record<string, unknown>[], structured: unknown): boolean {
  const told = leavesOf(blocks).join('\n');
  // Each search may scan the whole text, so only the first values of a large result are checked.
  const sample = leavesOf(structured).slice(0, 100);
  return blocks.length > 0 && sample.every((leaf) => told.includes(leaf) || told.includes(JSON.stringify(leaf)));
}

function leavesOf(value: unknown, depth = 0): string[] {
  if (typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean') return [String(value)];
  if (typeof value !== 'object' || value === null || depth > LIMITS.nesting) return [];
  return Object.values(value).flatMap((inner) => leavesOf(inner, depth + 1));
}

function textOfBlock(block: Record<string, unknown>): string {
  if (block.type === 'text' && typeof block.text === 'string') return block.text;
  if (block.type === 'resource_link') return marker('link', block.uri, block.name, block.description);
  if (block.type !== 'resource' || !isRecord(block.resource))
    return marker(block.type, block.mimeType, sizeOf(block.data), 'not shown');

  const { uri, mimeType, text, blob } = block.resource;
  if (typeof text === 'string') return `${marker('resource', uri)}\n${text}`;
  return marker('resource', uri, mimeType, sizeOf(blob), 'not shown');
}

function marker(kind: unknown, ...facts: unknown[]): string {
  const told = facts.flatMap((fact) => (typeof fact === 'string' ? shorten(fact, 2000) : []));
  return `[${typeof kind === 'string' ? shorten(kind, 40) : 'content'}: ${told.join(', ')}]`;
}

function sizeOf(base64: unknown): string | undefined {
  return typeof base64 === 'string' ? `${Buffer.byteLength(base64, 'base64')} bytes` : undefined;
}
