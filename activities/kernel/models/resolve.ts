import type { LanguageModelV3 } from '@ai-sdk/provider';
import type { ModelObject } from '../../../core/kernel/agents/definitions.js';
import { baseUrlOf, PROVIDERS, splitModelName, type Env } from '../../../core/kernel/turns/models.js';

export type StreamingModel = Pick<LanguageModelV3, 'provider' | 'modelId' | 'doStream'>;

/** Providers are loaded on first use: most installations need one of them. */
export async function resolveModel(model: string | ModelObject, env: Env): Promise<StreamingModel> {
  // As far as we use it, v4 differs only in one more finish reason, which `findBadEnding` knows.
  if (typeof model !== 'string') return model as LanguageModelV3;

  const named = splitModelName(model);
  if (!named) throw new Error(`${model} is not a model name`);
  const { provider, modelId } = named;
  const settings = { apiKey: env[PROVIDERS[provider].key]?.trim() || undefined, baseURL: baseUrlOf(provider, env) };

  if (provider === 'anthropic') {
    const { createAnthropic } = await import('@ai-sdk/anthropic');
    return createAnthropic(settings)(modelId);
  }
  if (provider === 'openai') {
    const { createOpenAI } = await import('@ai-sdk/openai');
    return createOpenAI(settings)(modelId);
  }
  if (provider === 'google') {
    const { geminiModel } = await import('./gemini.js');
    return geminiModel(settings, modelId);
  }
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  return createOpenAICompatible({ ...settings, name: provider, includeUsage: true }).chatModel(modelId);
}
