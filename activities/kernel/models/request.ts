import type {
  LanguageModelV3,
  LanguageModelV3CallOptions,
  LanguageModelV3FunctionTool,
  LanguageModelV3Message,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import type { ReadyTool } from '../../../core/kernel/agents/config-tools.js';
import { summaryText } from '../../../core/kernel/turns/context-window.js';
import type { ModelSettings } from '../../../core/kernel/agents/definitions.js';
import { wellFormed } from '../../../core/kernel/base/json.js';
import type { RequestRecord, Transcript } from '../../../core/kernel/turns/transcript.js';
import { compareWithLastRequest, withoutStaleReasoning } from './bound-reasoning.js';
import { dialectOf, providerOptionsFor, type Dialect, type Workaround } from './dialects.js';
import { fromUser, toMessages, withRepliesAfterResults } from './messages.js';
import { schemaFor } from './schemas.js';

interface RequestParts {
  instructions: string;
  modelSettings: ModelSettings | undefined;
  tools: ReadyTool[];
  transcript: Transcript;
  closing: string;
}

/** Builds the request in the model's dialect. `record` is stored with the reply, for the next request to compare. */
export function buildRequest(
  model: Pick<LanguageModelV3, 'provider' | 'modelId'>,
  { instructions, modelSettings, tools, transcript, closing }: RequestParts,
  learned: Workaround[],
): { options: LanguageModelV3CallOptions; record: RequestRecord | undefined } {
  const dialect = dialectOf(model);
  const workarounds = new Set([...dialect.workarounds, ...learned]);
  const functions = tools.map((tool) => toFunction(dialect, tool));
  const binding = dialect.bindsReasoning
    ? compareWithLastRequest({ fixed: [instructions, functions], transcript, closing })
    : undefined;
  const isStale = workarounds.has('drop_reasoning') || binding?.onlyAppends === false;
  const record: RequestRecord = { ...(binding && { hash: binding.hash }), ...(isStale && { droppedReasoning: true }) };

  const messages = withoutStaleReasoning(transcript.messages, record);
  const repeated = withCachePoints(dialect, [
    ...(instructions ? [{ role: 'system' as const, content: instructions }] : []),
    ...(transcript.summary ? [fromUser(summaryText(transcript.summary))] : []),
    ...toMessages(dialect, { ...transcript, messages }, workarounds),
  ]);
  // The closing text is a user's message, since not every provider takes a second system one.
  const prompt = closing ? [...repeated, fromUser(closing)] : repeated;
  const givenOptions = (modelSettings?.providerOptions ?? {}) as SharedV3ProviderOptions;
  const options = {
    // Postgres can store a lone surrogate in JSON, but providers reject it with a 400.
    prompt: wellFormed(workarounds.has('reply_after_results') ? withRepliesAfterResults(prompt) : prompt),
    tools: functions.length > 0 ? functions : undefined,
    maxOutputTokens: modelSettings?.maxOutputTokens,
    temperature: modelSettings?.temperature,
    providerOptions: providerOptionsFor(model.provider, givenOptions),
    includeRawChunks: dialect.format === 'chat' || dialect.format === 'responses' || undefined,
  };
  return { options, record: binding || isStale ? record : undefined };
}

/** Marks the system prompt and the last message as points to cache up to. */
function withCachePoints({ cachePoint }: Dialect, prompt: LanguageModelV3Message[]): LanguageModelV3Message[] {
  if (!cachePoint) return prompt;
  return prompt.map((message, index) =>
    message.role === 'system' || index === prompt.length - 1
      ? { ...message, providerOptions: { ...message.providerOptions, ...cachePoint } }
      : message,
  );
}

function toFunction(dialect: Dialect, { name, definition, inputSchema }: ReadyTool): LanguageModelV3FunctionTool {
  // By default, the Responses API makes the schema strict, and the model must then fill in every optional argument.
  const strict = dialect.format === 'responses' ? false : undefined;
  const { description } = definition;
  return { type: 'function', name, description, inputSchema: schemaFor(dialect, inputSchema), strict };
}
