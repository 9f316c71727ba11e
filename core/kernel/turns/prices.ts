import { calcPrice, findProvider } from '@pydantic/genai-prices';
import type { ModelObject, Price } from '../agents/definitions.js';
import { baseUrlOf, modelName, providerOf, type Env } from './models.js';

export interface TokenUsage {
  /** All input tokens, the cached ones included. */
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  /** The provider reported nothing, so the counts come from the text's length. */
  estimated: boolean;
}

export type Pricer = (usage: TokenUsage) => number;

/** A model's name in the price list. For `compatible/…`, the list knows the provider by its address. */
export function listedName(model: string | ModelObject, env: Env): string {
  const name = modelName(model);
  const providerApiUrl = providerOf(model) === 'compatible' && baseUrlOf('compatible', env);
  const provider = providerApiUrl && findProvider({ providerApiUrl });
  return provider ? name.replace('compatible', provider.id) : name;
}

/** The model's entry in the price list, if it has one: its id there, and whether the provider is retiring it. */
export function findListing(model: string): { id: string; isDeprecated: boolean } | undefined {
  const found = lookUp(model, ONE_TOKEN);
  return found ? { id: found.model.id, isDeprecated: found.model.deprecated === true } : undefined;
}

/** What a model charges: the config's price if it has one, else the price list's, else undefined. */
export function findPricer(model: string, own: Price | undefined): Pricer | undefined {
  if (own) {
    return ({ input, output, cacheRead, cacheWrite }) =>
      (Math.max(0, input - cacheRead - cacheWrite) * own.input +
        cacheRead * (own.cacheRead ?? own.input) +
        cacheWrite * (own.cacheWrite ?? own.input) +
        output * own.output) /
      1e6;
  }
  return lookUp(model, ONE_TOKEN) ? (usage) => lookUp(model, usage)?.total_price ?? 0 : undefined;
}

/** The model's context window in tokens, if the price list knows it. */
export function findWindow(model: string): number | undefined {
  return lookUp(model, ONE_TOKEN)?.model.context_window;
}

const ONE_TOKEN = { input: 1, output: 1, cacheRead: 0, cacheWrite: 0 };

function lookUp(model: string, { input, output, cacheRead, cacheWrite }: Omit<TokenUsage, 'estimated'>) {
  const [providerId = '', ...rest] = model.split('/');
  const usage = {
    input_tokens: Math.max(input, cacheRead + cacheWrite),
    output_tokens: output,
    cache_read_tokens: cacheRead,
    cache_write_tokens: cacheWrite,
  };
  return calcPrice(usage, rest.join('/'), { providerId });
}
