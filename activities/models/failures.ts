import { APICallError, InvalidResponseDataError, LoadAPIKeyError } from '@ai-sdk/provider';
import type { ModelObject } from '../../core/definitions.js';
import { codeOf, messageOf } from '../../core/errors.js';
import { isRecord } from '../../core/json.js';
import { providerOf, PROVIDERS, type Env } from '../../core/models.js';
import { shorten } from '../../core/text.js';
import type { Reply } from './reply.js';

export interface ModelFailure {
  code: string;
  /** What happened. The remedy, if any, is for when no more tries follow. */
  what: string;
  remedy: string;
  retryable: boolean;
  cooldownMs?: number;
}

export function passing(code: string, what: string, remedy = 'Retry the job when the provider is well.'): ModelFailure {
  return { code, what, remedy, retryable: true };
}

export function lasting(code: string, what: string, remedy: string): ModelFailure {
  return { code, what, remedy, retryable: false };
}

const CONTEXT_FULL =
  /context_length_exceeded|prompt is too long|maximum context length|exceeds? (the )?(available )?context|input token count.*exceeds/i;

/** Anthropic's errors inside a stream have a type and no status. */
const STATUS_BY_TYPE = new Map([
  ['invalid_request_error', 400],
  ['api_error', 500],
  ['overloaded_error', 529],
]);

/** Names the cause of an error that a provider threw or streamed. */
export function failureOf(error: unknown, model: string | ModelObject, env: Env, midStream: boolean): ModelFailure {
  const provider = providerOf(model);
  const key = provider ? PROVIDERS[provider].key : "the model's API key";
  const detail = isRecord(error) && isRecord(error.error) ? error.error : error;
  const quote = (thrown: unknown) => shorten(hide(env[key]?.trim(), messageOf(thrown)), 600);
  const said = quote(detail);
  const call = APICallError.isInstance(error) ? error : undefined;
  const status = statusOf(error) ?? statusOf(detail) ?? 0;
  const hints = `${said} ${call?.responseBody ?? ''} ${isRecord(detail) ? JSON.stringify([detail.code, detail.type]) : ''}`;

  if (LoadAPIKeyError.isInstance(error))
    return lasting('missing_key', said, 'Set it and restart the worker, then retry the job.');
  if (status === 401 || /API_KEY_INVALID|authentication_error/.test(hints)) {
    return lasting(
      'model_unauthorized',
      `the provider refused the key (${said})`,
      `Check ${key}, restart the worker, then retry the job.`,
    );
  }
  if (status === 403)
    return lasting(
      'model_forbidden',
      `the provider refused the key or this request (${said})`,
      `Check what ${key} may do, then retry the job.`,
    );
  if (status === 402 || /insufficient_quota|credit balance is too low/.test(hints)) {
    return lasting(
      'model_quota',
      `the provider's account is out of credit (${said})`,
      'Add credit, then retry the job.',
    );
  }
  const cooldownMs = call && cooldownOf(call);
  if (status === 429 || /rate_limit_(error|exceeded)/.test(hints)) {
    return { ...passing('model_rate_limited', `the provider is limiting requests (${said})`), cooldownMs };
  }
  if (status < 500 && CONTEXT_FULL.test(hints)) return contextFull(said);
  if (status >= 400 && status < 500 && !call?.isRetryable) {
    const remedy = "Check the model's name and settings, then retry the job.";
    return lasting('model_rejected', `the provider refused the request with ${status} (${said})`, remedy);
  }
  if (status >= 400)
    return { ...passing('model_unavailable', `the provider answered ${status} (${said})`), cooldownMs };
  const cause = rootCause(error);
  const hungUp = codeOf(cause) === 'ECONNRESET' || codeOf(cause) === 'UND_ERR_SOCKET';
  const endedEarly = InvalidResponseDataError.isInstance(error) && said.includes('stream ended');
  if (midStream || status === 200 || hungUp || endedEarly) return brokenStream(quote(call ? cause : detail));
  if (call && !status) {
    const what = `${URL.canParse(call.url) ? new URL(call.url).origin : 'the provider'} cannot be reached (${said})`;
    return passing('model_unreachable', what, 'Check its address and the network, then retry the job.');
  }
  return passing('model_error', `the model call failed (${said})`);
}

function statusOf(error: unknown): number | undefined {
  if (!isRecord(error)) return undefined;
  if (typeof error.statusCode === 'number') return error.statusCode;
  const code = Number(error.code);
  return code >= 400 && code < 600 ? code : STATUS_BY_TYPE.get(String(error.type));
}

/** The SDK wraps a socket's error in one that says only that the response could not be processed. */
function rootCause(error: unknown, depth = 5): unknown {
  return depth > 0 && error instanceof Error && error.cause ? rootCause(error.cause, depth - 1) : error;
}

/** Says why a stream that ended without an error is still not a whole reply. */
export function shortcomingOf({ finish, beganCall, unfinishedCalls }: Reply): ModelFailure | undefined {
  // Only v4 models say `interrupted`.
  if (!finish || String(finish.unified) === 'interrupted' || (finish.unified === 'other' && !finish.raw))
    return brokenStream('it ended before the reply did');
  if (finish.unified === 'error')
    return passing('model_error', `the provider ended the reply with ${finish.raw ?? 'an error'}`);
  if (finish.unified === 'content-filter') {
    return lasting(
      'model_refused',
      `the model refused to answer (${finish.raw ?? 'content filter'})`,
      'Change the prompt or the model.',
    );
  }
  if (finish.raw === 'model_context_window_exceeded') return contextFull(finish.raw);
  if (finish.unified !== 'length')
    return unfinishedCalls.size > 0 ? brokenStream('it ended inside a tool call') : undefined;
  const what = `the reply hit the output limit${beganCall ? ' inside a tool call, so nothing ran' : ''}`;
  return {
    code: 'model_truncated',
    what,
    remedy: 'Raise modelSettings.maxOutputTokens, then retry the job.',
    retryable: beganCall,
  };
}

function contextFull(why: string): ModelFailure {
  return passing(
    'model_context_full',
    `the conversation does not fit the model's context window (${why})`,
    'Start a new job, or choose a model with a larger window and retry this one.',
  );
}

function brokenStream(why: string): ModelFailure {
  return passing('model_stream_broken', `the reply's stream broke off (${why}), so none of it was used`);
}

/** Some servers quote the key that they refuse. */
function hide(secret: string | undefined, text: string): string {
  return secret && secret.length >= 8 ? text.replaceAll(secret, '[key]') : text;
}

function cooldownOf({ responseHeaders = {}, responseBody = '' }: APICallError): number | undefined {
  const retryAfter = responseHeaders['retry-after'] ?? '';
  const asked = [
    Number(responseHeaders['retry-after-ms']),
    Number.isNaN(Number(retryAfter)) ? Date.parse(retryAfter) - Date.now() : Number(retryAfter) * 1000,
    // Google says it in the body.
    Number(/"retryDelay":\s*"([\d.]+)s"/.exec(responseBody)?.[1]) * 1000,
  ].filter((ms) => ms > 0);
  return asked.length > 0 ? Math.min(Math.ceil(Math.max(...asked)), 24 * 3_600_000) : undefined;
}
