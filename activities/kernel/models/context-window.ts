import type { ReadyAgent } from '../../../core/kernel/agents/config.js';
import { splitModelName, type Env } from '../../../core/kernel/turns/models.js';
import { permanentFailure, retryableFailure, type ModelFailure } from './failures.js';
import { askOllamaForWindow } from './ollama.js';

/** Typical for English. Prompts are shortened with a more cautious figure, which here would reject prompts that fit. */
const USUAL_BYTES_PER_TOKEN = 4;

/** Ollama's smallest default. */
const ASSUMED_TOKENS = 4096;

interface ContextWindow {
  tokens: number;
  /** The server cuts a longer request instead of refusing it. */
  cutsSilently: boolean;
  /** The server did not report its window, so `tokens` is a guess. */
  isAssumed?: boolean;
  /** Why the server could not be asked. A request that would need shortening must wait until the server is back. */
  outage?: ModelFailure;
}

/** The agent's setting if it has one, else what the server or the price list says. */
export async function findContextWindow(
  { model, definition, windowTokens }: Pick<ReadyAgent, 'model' | 'definition' | 'windowTokens'>,
  env: Env,
  signal: AbortSignal,
): Promise<ContextWindow> {
  const named = typeof model === 'string' ? splitModelName(model) : undefined;
  if (named?.provider !== 'ollama') return { tokens: windowTokens, cutsSilently: false };
  const configured = definition.modelSettings?.contextTokens;
  if (configured) return { tokens: configured, cutsSilently: true };

  const answer = await askOllamaForWindow(named.modelId, env, signal);
  if (answer.kind === 'window') return { tokens: answer.tokens, cutsSilently: true };
  // The model call that follows reports the missing model.
  if (answer.kind === 'no_model') return { tokens: windowTokens, cutsSilently: false, isAssumed: true };
  const assumed = { tokens: ASSUMED_TOKENS, cutsSilently: true, isAssumed: true };
  if (answer.kind === 'not_reported') return assumed;
  const what = `Ollama could not be asked for its context window (${answer.why})`;
  return {
    ...assumed,
    outage: retryableFailure('model_unreachable', what, 'Check that Ollama runs, and OLLAMA_HOST and OLLAMA_API_KEY'),
  };
}

/** Fails a request that is still too long after shortening, because the server would truncate it without an error. */
export function refuseIfItWouldBeCut(window: ContextWindow, bytes: number): ModelFailure | undefined {
  const needed = Math.ceil(bytes / USUAL_BYTES_PER_TOKEN);
  if (!window.cutsSilently || needed <= window.tokens) return undefined;
  if (window.outage) return window.outage;
  const [what, fix] = window.isAssumed
    ? [
        `Ollama does not say its context window, which may be only ${window.tokens}`,
        'Set modelSettings.contextTokens to the window that it runs with',
      ]
    : [
        `Ollama would cut it to its context window of ${window.tokens}`,
        'Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, and raise modelSettings.contextTokens if you have set it',
      ];
  return permanentFailure('model_context_full', `the request has about ${needed} tokens, and ${what}`, fix);
}
