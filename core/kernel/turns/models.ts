import type { ModelObject } from '../agents/definitions.js';

/** The providers that a model's name can start with: the variables for key and address, and the one that must be set. */
export const PROVIDERS = {
  anthropic: { key: 'ANTHROPIC_API_KEY', url: 'ANTHROPIC_BASE_URL', needs: 'ANTHROPIC_API_KEY' },
  openai: { key: 'OPENAI_API_KEY', url: 'OPENAI_BASE_URL', needs: 'OPENAI_API_KEY' },
  google: {
    key: 'GOOGLE_GENERATIVE_AI_API_KEY',
    url: 'GOOGLE_GENERATIVE_AI_BASE_URL',
    needs: 'GOOGLE_GENERATIVE_AI_API_KEY',
  },
  ollama: { key: 'OLLAMA_API_KEY', url: 'OLLAMA_HOST', needs: undefined },
  compatible: {
    key: 'OPENAI_COMPATIBLE_API_KEY',
    url: 'OPENAI_COMPATIBLE_BASE_URL',
    needs: 'OPENAI_COMPATIBLE_BASE_URL',
  },
} as const;

// Passed explicitly, because an SDK that gets no URL reads the variable itself, and would use a blank value.
const DEFAULT_URLS = {
  anthropic: 'https://api.anthropic.com/v1',
  openai: 'https://api.openai.com/v1',
  google: 'https://generativelanguage.googleapis.com/v1beta',
  compatible: '',
};

export type ProviderName = keyof typeof PROVIDERS;
export type Env = Record<string, string | undefined>;

export function splitModelName(model: string): { provider: ProviderName; modelId: string } | undefined {
  const [, prefix = '', modelId] = /^(\w+)\/(\S+)$/.exec(model.trim()) ?? [];
  const provider = prefix.toLowerCase();
  return modelId && Object.hasOwn(PROVIDERS, provider) ? { provider: provider as ProviderName, modelId } : undefined;
}

/** Undefined for a model object, which brings its own key and address. */
export function providerOf(model: string | ModelObject): ProviderName | undefined {
  return typeof model === 'string' ? splitModelName(model)?.provider : undefined;
}

/** `provider/model id`, for a name or a model object alike. */
export function modelName(model: string | ModelObject): string {
  if (typeof model !== 'string') return `${model.provider.split('.')[0]}/${model.modelId}`;
  const parts = splitModelName(model);
  return parts ? `${parts.provider}/${parts.modelId}` : model;
}

/** The error to show if a variable that the model's provider requires is not set. */
export function missingVariable(model: string | ModelObject, env: Env): { what: string; fix: string } | undefined {
  const provider = providerOf(model);
  const variable = provider && PROVIDERS[provider].needs;
  if (!variable || env[variable]?.trim()) return undefined;
  return {
    what: `${modelName(model)} needs ${variable}, which is not set`,
    fix: 'Set it, or put it in a .env beside the config, and restart the worker',
  };
}

/** Describes a variable whose value cannot be sent in a request. It never quotes the value, which may be a secret. */
export function unusableVariable(model: string | ModelObject, env: Env): string | undefined {
  const provider = providerOf(model);
  if (!provider) return undefined;
  const { key, url } = PROVIDERS[provider];
  if (/[^ -~]/.test(env[key]?.trim() ?? '')) return `${key} holds a line break or a character that no key has`;
  const address = baseUrlOf(provider, env);
  if (!/^https?:\/\//i.test(address) || !URL.canParse(address)) return `${url} is not an http:// or https:// address`;
  const { username, password } = new URL(address);
  return username || password ? `${url} holds a user name or password, which cannot be sent that way` : undefined;
}

/** The error to show if the provider rejects one of a tool's argument names, which would fail every request. */
export function findRefusedArgument(model: string, argumentNames: string[]): string | undefined {
  // Open models are named after Claude too, as in `ollama/qwen3-claude-distilled`.
  const isClaude = /^(?!ollama\/).*[/.]claude-/i.test(model);
  const refused = isClaude ? argumentNames.find((name) => !/^[\w.-]{1,64}$/.test(name)) : undefined;
  if (refused === undefined) return undefined;
  return `${model} takes no argument named ${JSON.stringify(refused)}. Rename it, with up to 64 letters, digits, _, . and -.`;
}

export function baseUrlOf(provider: ProviderName, env: Env): string {
  const given = env[PROVIDERS[provider].url]?.trim() ?? '';
  return provider === 'ollama' ? ollamaUrl(given) : given || DEFAULT_URLS[provider];
}

/** Ollama's own variable may be a host, a port, both, or a URL. */
function ollamaUrl(host: string): string {
  const given = host.replace(/(\/v1)?\/*$/, '').replace(/^(?=:\d+$|$)/, '127.0.0.1');
  if (given.includes('://')) return `${given}/v1`;
  return `http://${given.replace(/^[^/]+/, (name) => (/:\d+$/.test(name) ? name : `${name}:11434`))}/v1`;
}
