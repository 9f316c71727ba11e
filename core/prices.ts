import { calcPrice } from '@pydantic/genai-prices';
import type { Price } from './definitions.js';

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
