import { correctionFor } from '../../core/answers.js';
import { summaryText } from '../../core/context.js';
import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3FunctionTool,
  LanguageModelV3Message,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import { readInput } from '../../core/arguments.js';
import type { ReadyTool } from '../../core/config-tools.js';
import type { Agent } from '../../core/definitions.js';
import { digest } from '../../core/ids.js';
import { wellFormed } from '../../core/json.js';
import { mayHaveRun, type CallResult } from '../../core/results.js';
import { callsOf, type CallPart, type Part, type ProviderMetadata, type Transcript } from '../../core/transcript.js';

type Provider = LanguageModelV3['provider'];
type AssistantContent = Extract<LanguageModelV3Message, { role: 'assistant' }>['content'];

export function buildRequest(
  provider: Provider,
  { instructions, modelSettings }: Pick<Agent, 'instructions' | 'modelSettings'>,
  tools: ReadyTool[],
  transcript: Transcript,
  closing = '',
): LanguageModelV3CallOptions {
  const system: LanguageModelV3Message[] = instructions ? [{ role: 'system', content: instructions }] : [];
  const given = (modelSettings?.providerOptions ?? {}) as SharedV3ProviderOptions;
  // Left to its default, OpenAI is sent references to items on its side, which may be gone when a parked job goes on.
  const providerOptions =
    provider === 'openai.responses' ? { ...given, openai: { store: false, ...given.openai } } : given;
  const opening = transcript.summary ? [fromUser(summaryText(transcript.summary))] : [];
  const lasting = withCachePoints(provider, [...system, ...opening, ...toMessages(provider, transcript)]);
  return {
    // Half a surrogate pair is kept in the store, but providers answer it with a 400.
    // The closing text is a user's message, since not every provider takes a second system one.
    prompt: wellFormed(closing ? [...lasting, fromUser(closing)] : lasting),
    tools: tools.length > 0 ? tools.map((tool) => toFunction(provider, tool)) : undefined,
    maxOutputTokens: modelSettings?.maxOutputTokens,
    temperature: modelSettings?.temperature,
    providerOptions,
  };
}

function fromUser(text: string): LanguageModelV3Message {
  return { role: 'user', content: [{ type: 'text', text }] };
}

/** Other providers cache a repeated prefix by themselves. Anthropic caches up to a mark: the instructions, and all so far. */
function withCachePoints(provider: Provider, prompt: LanguageModelV3Message[]): LanguageModelV3Message[] {
  if (!provider.includes('anthropic')) return prompt;
  const providerOptions = { anthropic: { cacheControl: { type: 'ephemeral' } } };
  return prompt.map((message, index) =>
    message.role === 'system' || index === prompt.length - 1 ? { ...message, providerOptions } : message,
  );
}

function toFunction(provider: Provider, { name, definition, inputSchema }: ReadyTool): LanguageModelV3FunctionTool {
  // Left to its default, OpenAI makes the schema strict, and the model must then fill in every optional argument.
  const strict = provider === 'openai.responses' ? false : undefined;
  return { type: 'function', name, description: definition.description, inputSchema, strict };
}

function toMessages(provider: Provider, { messages, results }: Transcript): LanguageModelV3Message[] {
  const used = new Set<string>();
  return messages.flatMap((message): LanguageModelV3Message[] => {
    if (message.role === 'user') return [fromUser(message.text)];

    const calls = callsOf(message.parts);
    // Chat completions pairs a result with the reply before it. Other protocols want ids unique in the whole request.
    if (isChatCompletions(provider)) used.clear();
    const ids = new Map(calls.map((call) => [call, wireId(provider, call, used)]));
    const idOf = (call: CallPart) => ids.get(call) ?? call.callId;

    const content = message.parts.flatMap((part) => toContent(provider, part, idOf));
    const reply: LanguageModelV3Message[] = content.length > 0 ? [{ role: 'assistant', content }] : [];
    if (message.problem !== undefined) return [...reply, fromUser(correctionFor(message.problem))];
    if (calls.length === 0) return reply;
    const answers = calls.map((call) => ({
      type: 'tool-result' as const,
      toolCallId: idOf(call),
      toolName: wireName(call.tool),
      output: toOutput(results.get(call.callId)),
    }));
    return [...reply, { role: 'tool', content: answers }];
  });
}

function isChatCompletions(provider: Provider): boolean {
  return provider.endsWith('.chat');
}

/** The provider's own id where it can serve, else nine letters and digits, which every provider accepts. */
function wireId(provider: Provider, { providerId, callId }: CallPart, used: Set<string>): string {
  const isLegal = isChatCompletions(provider) ? providerId !== '' : /^[\w-]{1,64}$/.test(providerId);
  const id = isLegal && !used.has(providerId) ? providerId : digest(callId).slice(0, 9);
  used.add(id);
  return id;
}

/** A model can invent a tool name that its own provider refuses to be sent. */
function wireName(tool: string): string {
  return tool.replace(/[^\w-]/g, '_').slice(0, 64) || '_';
}

function toContent(provider: Provider, part: Part, idOf: (call: CallPart) => string): AssistantContent {
  const providerOptions = isChatCompletions(provider) ? withGoogleSignature(part.metadata) : part.metadata;
  // Anthropic's models write blank text before a call, and its API refuses to be sent that.
  if (part.type === 'text' && !part.text.trim() && provider.includes('anthropic')) return [];
  if (part.type !== 'call')
    return part.text || providerOptions ? [{ type: part.type, text: part.text, providerOptions }] : [];
  const read = readInput(part.input);
  const input = 'args' in read ? read.args : {};
  return [{ type: 'tool-call', toolCallId: idOf(part), toolName: wireName(part.tool), input, providerOptions }];
}

/** The chat-completions provider files a thought signature under its own name, but looks for it under `google`. */
function withGoogleSignature(metadata: ProviderMetadata | undefined): ProviderMetadata | undefined {
  const signed = Object.values(metadata ?? {}).find((fields) => 'thoughtSignature' in fields);
  return signed ? { google: signed, ...metadata } : metadata;
}

function toOutput(result: CallResult | undefined) {
  // Missing only in a fork of a failed job, while that job's retry is finding out what became of the call.
  const { status, text } = result ?? mayHaveRun('Its result is not in yet.');
  return status === 'ok' || status === 'unknown'
    ? { type: 'text' as const, value: text }
    : { type: 'error-text' as const, value: text };
}
