import type { LanguageModelV3, LanguageModelV3CallOptions, LanguageModelV3StreamPart } from '@ai-sdk/provider';
import type { ReadyTool } from '../../core/config-tools.js';
import type { ReadyAgent } from '../../core/config.js';
import { LIMITS } from '../../core/limits.js';
import { missingVariable, unusableVariable, type Env } from '../../core/models.js';
import type { TokenUsage } from '../../core/prices.js';
import type { Part, Transcript } from '../../core/transcript.js';
import { untilAborted } from '../../core/waiting.js';
import { observeModelCall } from '../telemetry/index.js';
import { failureOf, lasting, passing, shortcomingOf, type ModelFailure } from './failures.js';
import { Reply } from './reply.js';
import { buildRequest } from './request.js';
import { resolveModel } from './resolve.js';

const SILENCE_MS = 5 * 60_000;

export interface ModelCall {
  agent: Pick<ReadyAgent, 'model' | 'definition'> & Partial<Pick<ReadyAgent, 'info' | 'pricer'>>;
  /** In place of the agent's own. */
  instructions?: string;
  tools: ReadyTool[];
  transcript: Transcript;
  /** Follows the transcript, in this request alone. */
  closing?: string;
  env: Env;
  signal: AbortSignal;
  onDelta?: OnDelta;
}

type OnDelta = (kind: 'text' | 'reasoning', text: string) => void;

/** `usage` is missing when the provider never took the request. */
export interface ModelSpend {
  usage?: TokenUsage;
  workMs: number;
}

export type ModelAnswer = ModelSpend & ({ parts: Part[] } | { failure: ModelFailure });

/** One streamed request, with no retry of its own. A failure is a value, because the workflow decides what follows. */
export function callModel(call: ModelCall): Promise<ModelAnswer> {
  return observeModelCall(call, () => ask(call));
}

async function ask(call: ModelCall): Promise<ModelAnswer> {
  const { agent, instructions = agent.definition.instructions ?? '', tools, transcript, env, signal, onDelta } = call;
  const chosen = agent.model;
  if (!chosen)
    return {
      workMs: 0,
      failure: lasting('no_model', 'the agent has no model to read a message', 'Give it one, then retry the job.'),
    };
  const missing = missingVariable(chosen, env);
  if (missing) return { workMs: 0, failure: lasting('missing_key', missing.slice(0, -1), 'Then retry the job.') };
  const unusable = unusableVariable(chosen, env);
  if (unusable)
    return {
      workMs: 0,
      failure: lasting('model_misconfigured', unusable, 'Correct it, restart the worker, then retry the job.'),
    };

  const began = Date.now();
  const reply = new Reply();
  const hangUp = new AbortController();
  const silence = setTimeout(() => hangUp.abort(), SILENCE_MS);
  const onEvent = (event: LanguageModelV3StreamPart) => {
    silence.refresh();
    if (signal.aborted) return;
    if (event.type === 'text-delta') onDelta?.('text', event.delta);
    if (event.type === 'reasoning-delta') onDelta?.('reasoning', event.delta);
  };
  let request: LanguageModelV3CallOptions | undefined;
  let failure: ModelFailure | undefined;
  try {
    const model = await resolveModel(chosen, env);
    request = buildRequest(model.provider, { ...agent.definition, instructions }, tools, transcript, call.closing);
    const abortSignal = AbortSignal.any([signal, hangUp.signal]);
    const read = await untilAborted(stream(model, { ...request, abortSignal }, reply, onEvent), hangUp.signal);
    failure = read ? read.value : passing('model_timeout', 'the provider sent no part of a reply for 5 minutes');
  } catch (error) {
    failure = failureOf(error, chosen, env, reply.hasOutput);
  } finally {
    clearTimeout(silence);
    hangUp.abort();
  }

  const wasTaken = !failure || reply.hasOutput || reply.finish !== undefined || signal.aborted;
  const usage = request && wasTaken ? reply.usage(request) : undefined;
  const spend = { usage, workMs: Date.now() - began };
  return failure ? { failure, ...spend } : { parts: reply.parts, ...spend };
}

async function stream(
  model: LanguageModelV3,
  request: LanguageModelV3CallOptions,
  reply: Reply,
  onEvent: (event: LanguageModelV3StreamPart) => void,
): Promise<ModelFailure | undefined> {
  const response = await model.doStream(request);
  for await (const event of response.stream) {
    onEvent(event);
    if (event.type === 'error') throw event.error;
    reply.add(event);
    if (reply.chars > LIMITS.replyChars) {
      return lasting(
        'model_truncated',
        'the reply grew past 8 million characters',
        'Set modelSettings.maxOutputTokens, then retry the job.',
      );
    }
  }
  return shortcomingOf(reply);
}
