// A model's name does not always show which workarounds its server needs. So we learn them from its errors, which cost nothing.
import type { ModelObject } from '../../../core/kernel/agents/definitions.js';
import { baseUrlOf, providerOf, type Env } from '../../../core/kernel/turns/models.js';
import type { Workaround } from './dialects.js';
import type { ModelFailure } from './failures.js';

/** The workarounds that each model's server has needed. They are kept in memory, so a new process learns them again. */
const learned = new Map<string | ModelObject, Workaround[]>();

function keyOf(model: string | ModelObject, env: Env): string | ModelObject {
  const provider = providerOf(model);
  return provider && typeof model === 'string' ? `${baseUrlOf(provider, env)} ${model}` : model;
}

export function learnedWorkarounds(model: string | ModelObject, env: Env): Workaround[] {
  return learned.get(keyOf(model, env)) ?? [];
}

/** Sends a request. If the server's error calls for a workaround that has not been tried, sends it again with that. */
export async function withWorkarounds<Answer extends { workMs: number; usage?: unknown; failure?: ModelFailure }>(
  model: string | ModelObject,
  env: Env,
  send: (workarounds: Workaround[]) => Promise<Answer>,
): Promise<Answer> {
  let workarounds = learnedWorkarounds(model, env);
  const tried = new Set(workarounds);
  for (;;) {
    const answer = await send(workarounds);
    const serverWide = workarounds.filter((each) => each !== 'drop_reasoning');
    if (!answer.failure && serverWide.length > 0) learned.set(keyOf(model, env), serverWide);

    const wanted = answer.failure?.workaround;
    if (!wanted || tried.has(wanted) || answer.usage) return answer;
    tried.add(wanted);
    // A gateway may have moved the model to a server that wants the opposite.
    const opposite = wanted === 'always_reasoning_content' ? 'no_reasoning_fields' : undefined;
    workarounds = [...workarounds.filter((each) => each !== opposite), wanted];
  }
}
