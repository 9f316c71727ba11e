import type { LanguageModelV3 } from '@ai-sdk/provider';
import type { ModelObject } from '../../core/definitions.js';
import { PROVIDERS, splitModelName, type Env } from '../../core/models.js';

/** Providers are loaded on first use: most installations need one of them. */
export async function resolveModel(model: string | ModelObject, env: Env): Promise<LanguageModelV3> {
  // The next line of providers (v4) takes and streams the same shapes, as far as we use them.
  if (typeof model !== 'string') return model as LanguageModelV3;

  const named = splitModelName(model);
  if (!named) throw new Error(`${model} is not a model name`);
  const { provider, modelId } = named;
  const apiKey = env[PROVIDERS[provider].key]?.trim() || undefined;

  if (provider === 'anthropic') {
    const { createAnthropic } = await import('@ai-sdk/anthropic');
    return createAnthropic({ apiKey, baseURL: env.ANTHROPIC_BASE_URL || undefined })(modelId);
  }
  if (provider === 'openai') {
    const { createOpenAI } = await import('@ai-sdk/openai');
    return createOpenAI({ apiKey, baseURL: env.OPENAI_BASE_URL || undefined })(modelId);
  }
  if (provider === 'google') {
    const { createGoogleGenerativeAI } = await import('@ai-sdk/google');
    return createGoogleGenerativeAI({ apiKey, baseURL: env.GOOGLE_GENERATIVE_AI_BASE_URL || undefined })(modelId);
  }
  const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
  const baseURL = provider === 'ollama' ? ollamaUrl(env.OLLAMA_HOST) : (env.OPENAI_COMPATIBLE_BASE_URL ?? '');
  return createOpenAICompatible({ name: provider, baseURL, apiKey, includeUsage: true }).chatModel(modelId);
}

/** Ollama's own variable may be a host, a host and port, or a URL. */
function ollamaUrl(host: string | undefined): string {
  const given = (host?.trim() || '127.0.0.1').replace(/(\/v1)?\/*$/, '');
  if (given.includes('://')) return `${given}/v1`;
  return `http://${given}${/:\d+$/.test(given) ? '' : ':11434'}/v1`;
}
