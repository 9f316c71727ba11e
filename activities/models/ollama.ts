// Ollama runs a model with a context window of the server's choosing, and cuts a longer prompt without saying so.
import { z } from 'zod';
import { baseUrlOf, type Env } from '../../core/models.js';

/** Its smallest default. */
const ASSUMED_TOKENS = 4096;
const ASK_TIMEOUT_MS = 10_000;
const LOAD_TIMEOUT_MS = 5 * 60_000;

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

/** The window that the model runs with, in tokens. It is asked for each time, since a restart of Ollama can change it. */
export async function askOllamaForWindow(modelId: string, env: Env, signal: AbortSignal): Promise<number> {
  const root = baseUrlOf('ollama', env).replace(/\/v1$/, '');
  const key = env.OLLAMA_API_KEY?.trim();

  /** Undefined for any failure. If Ollama is away or lacks the model, the model call that follows says so. */
  async function ask(path: string, body?: object, timeoutMs = ASK_TIMEOUT_MS): Promise<unknown> {
    return fetch(`${root}/api/${path}`, {
      method: body ? 'POST' : 'GET',
      body: body && JSON.stringify(body),
      headers: { 'content-type': 'application/json', ...(key && { authorization: `Bearer ${key}` }) },
      signal: AbortSignal.any([signal, AbortSignal.timeout(timeoutMs)]),
    })
      .then(async (response) => (response.ok ? response.json() : response.body?.cancel()))
      .catch(() => undefined);
  }
  const windowIfLoaded = async () =>
    runningSchema
      .safeParse(await ask('ps'))
      .data?.models.find(({ name, model = name }) => model && withTag(model) === withTag(modelId))?.context_length;

  const running = await windowIfLoaded();
  if (running) return running;
  const details = detailsSchema.safeParse(await ask('show', { model: modelId })).data;
  if (!details) return ASSUMED_TOKENS;

  const trained = Object.entries(details.model_info ?? {}).find(([name]) => /^[^.]+\.context_length$/.test(name))?.[1];
  const longest = typeof trained === 'number' && trained > 0 ? trained : undefined;
  const isCloud = details.remote_host !== undefined || /[:-]cloud$/.test(modelId) || root === 'https://ollama.com';
  if (isCloud && longest) return longest;
  const configured = Number(/^num_ctx\s+(\d+)/m.exec(details.parameters)?.[1]);
  if (configured) return Math.min(configured, longest ?? Infinity);

  // The server's own setting shows only on a loaded model. A request with no prompt loads it, as the model call would.
  await ask('generate', { model: modelId, stream: false }, LOAD_TIMEOUT_MS);
  return (await windowIfLoaded()) || Math.min(ASSUMED_TOKENS, longest ?? Infinity);
}

function withTag(name: string): string {
  return (/:[^/]+$/.test(name) ? name : `${name}:latest`).toLowerCase();
}
