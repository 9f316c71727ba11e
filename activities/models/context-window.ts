import type { ReadyAgent } from '../../core/config.js';
import { splitModelName, type Env } from '../../core/models.js';
import { permanentFailure, type ModelFailure } from './failures.js';
import { askOllamaForWindow } from './ollama.js';

/** What English text has. Requests are fitted with a more careful figure, which would refuse prompts that do fit. */
const USUAL_BYTES_PER_TOKEN = 4;

export interface ContextWindow {
  tokens: number;
  /** The server cuts a longer request instead of refusing it. */
  cutsSilently: boolean;
}

/** The agent's setting if it has one, else what the server or the price list says. */
export async function findContextWindow(
  { model, definition, windowTokens }: Pick<ReadyAgent, 'model' | 'definition' | 'windowTokens'>,
  env: Env,
  signal: AbortSignal,
): Promise<ContextWindow> {
  const named = typeof model === 'string' ? splitModelName(model) : undefined;
  if (named?.provider !== 'ollama') return { tokens: windowTokens, cutsSilently: false };
  const tokens = definition.modelSettings?.contextTokens ?? (await askOllamaForWindow(named.modelId, env, signal));
  return { tokens, cutsSilently: true };
}

/** Refuses, in the server's place, a request that is still too long after it has been shortened. */
export function refuseIfItWouldBeCut({ tokens, cutsSilently }: ContextWindow, bytes: number): ModelFailure | undefined {
  const needed = Math.ceil(bytes / USUAL_BYTES_PER_TOKEN);
  if (!cutsSilently || needed <= tokens) return undefined;
  return permanentFailure(
    'model_context_full',
    `the request has about ${needed} tokens, and Ollama would cut it to its context window of ${tokens}`,
    'Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, and raise modelSettings.contextTokens if you have set it',
  );
}
