// Ollama runs a model with a context window of the server's choosing, and cuts a longer prompt without saying so.
import { z } from 'zod';
import { messageOf } from '../../../core/kernel/base/errors.js';
import { baseUrlOf, type Env } from '../../../core/kernel/turns/models.js';
import { shorten } from '../../../core/kernel/base/text.js';
import { limitedFetch } from '../base/responses.js';

const ASK_TIMEOUT_MS = 10_000;
const LOAD_TIMEOUT_MS = 5 * 60_000;
const ANSWER_BYTES = 16 * 1024 * 1024;

const fetchWithinLimit = limitedFetch({ eventBytes: ANSWER_BYTES, totalBytes: ANSWER_BYTES });

const runningSchema = z.object({
  models: z.array(
    z.object({ name: z.string().optional(), model: z.string().optional(), context_length: z.int().optional() }),
  ),
});

const detailsSchema = z.object({
  parameters: z.string().default(''),
  remote_host: z.string().optional(),
  model_info: z.record(z.string(), z.unknown()).nullish(),
});

type OllamaAnswer =
  | { kind: 'window'; tokens: number }
  /** Ollama has no such model. */
  | { kind: 'no_model' }
  /** The answer had no window size, as with an old version, or a proxy that forwards only `/v1`. */
  | { kind: 'not_reported' }
  | { kind: 'failed'; why: string };

/** The window that the model runs with. It is asked for each time, since a restart of Ollama can change it. */
export async function askOllamaForWindow(modelId: string, env: Env, signal: AbortSignal): Promise<OllamaAnswer> {
  const root = baseUrlOf('ollama', env).replace(/\/v1$/, '');
  const key = env.OLLAMA_API_KEY?.trim();
  let withoutWindow: OllamaAnswer = { kind: 'not_reported' };

  /** Returns undefined on any failure, and records the reason in `withoutWindow`. */
  async function ask(path: string, body?: object, timeoutMs = ASK_TIMEOUT_MS): Promise<unknown> {
    try {
      const response = await fetchWithinLimit(`${root}/api/${path}`, {
        method: body ? 'POST' : 'GET',
        body: body && JSON.stringify(body),
        headers: { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) },
        signal: AbortSignal.any([signal, AbortSignal.timeout(timeoutMs)]),
      });
      if (response.ok) return await response.json();
      const said = shorten(await response.text(), 300);
      if (response.status >= 500 || response.status === 401 || response.status === 429)
        withoutWindow = { kind: 'failed', why: `it answered ${response.status}: ${said}` };
      if (response.status === 404 && /model .*not found/.test(said)) withoutWindow = { kind: 'no_model' };
    } catch (error) {
      // A server that answers with something other than JSON is up, so this is not an outage to wait for.
      if (!(error instanceof SyntaxError)) withoutWindow = { kind: 'failed', why: messageOf(error) };
    }
    return undefined;
  }
  const windowIfLoaded = async () =>
    runningSchema
      .safeParse(await ask('ps'))
      .data?.models.find(({ name, model = name }) => model && withTag(model) === withTag(modelId))?.context_length;

  const running = await windowIfLoaded();
  if (running) return { kind: 'window', tokens: running };
  const details = detailsSchema.safeParse(await ask('show', { model: modelId })).data;
  if (!details) return withoutWindow;

  const trained = Object.entries(details.model_info ?? {}).find(([name]) => /^[^.]+\.context_length$/.test(name))?.[1];
  const longest = typeof trained === 'number' && trained > 0 ? trained : undefined;
  const isCloud = details.remote_host !== undefined || /[:-]cloud$/.test(modelId) || root === 'https://ollama.com';
  if (isCloud && longest) return { kind: 'window', tokens: longest };
  const configured = Number(/^num_ctx\s+(\d+)/m.exec(details.parameters)?.[1]);
  if (configured) return { kind: 'window', tokens: Math.min(configured, longest ?? Infinity) };

  // The server's own setting shows only on a loaded model. A request with no prompt loads it, as the model call would.
  await ask('generate', { model: modelId, stream: false }, LOAD_TIMEOUT_MS);
  const tokens = await windowIfLoaded();
  return tokens ? { kind: 'window', tokens } : withoutWindow;
}

function withTag(name: string): string {
  return (/:[^/]+$/.test(name) ? name : `${name}:latest`).toLowerCase();
}
