import type { ModelObject } from './definitions.js';

/** The providers that a model's name can start with, and the variable that each needs. */
export const PROVIDERS = {
  anthropic: { key: 'ANTHROPIC_API_KEY', needs: 'ANTHROPIC_API_KEY' },
  openai: { key: 'OPENAI_API_KEY', needs: 'OPENAI_API_KEY' },
  google: { key: 'GOOGLE_GENERATIVE_AI_API_KEY', needs: 'GOOGLE_GENERATIVE_AI_API_KEY' },
  ollama: { key: 'OLLAMA_API_KEY', needs: undefined },
  compatible: { key: 'OPENAI_COMPATIBLE_API_KEY', needs: 'OPENAI_COMPATIBLE_BASE_URL' },
} as const;

export type ProviderName = keyof typeof PROVIDERS;
export type Env = Record<string, string | undefined>;

export function splitModelName(model: string): { provider: ProviderName; modelId: string } | undefined {
  const [, prefix = '', modelId] = /^(\w+)\/(\S+)$/.exec(model.trim()) ?? [];
  const provider = prefix.toLowerCase();
  return modelId && Object.hasOwn(PROVIDERS, provider) ? { provider: provider as ProviderName, modelId } : undefined;
}

/** `provider/model id`, for a name or a model object alike. */
export function modelName(model: string | ModelObject): string {
  if (typeof model !== 'string') return `${model.provider.split('.')[0]}/${model.modelId}`;
  const parts = splitModelName(model);
  return parts ? `${parts.provider}/${parts.modelId}` : model;
}

/** What to tell someone whose model lacks a variable that it cannot work without. */
export function missingVariable(model: string | ModelObject, env: Env): string | undefined {
  const provider = typeof model === 'string' ? splitModelName(model)?.provider : undefined;
  const variable = provider && PROVIDERS[provider].needs;
  if (!variable || env[variable]?.trim()) return undefined;
  return `${modelName(model)} needs ${variable}, which is not set. Set it, or put it in a .env beside the config, and restart the worker.`;
}
