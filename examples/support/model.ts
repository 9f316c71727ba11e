let hasSaid = false;

/** A real model if there is one to be had. Only this example falls back to a script; delete that for an agent of your own. */
export function chooseModel<Script>(script: Script) {
  const { env } = process;
  if (env.LONGWATCH_MODEL) return env.LONGWATCH_MODEL;
  if (env.ANTHROPIC_API_KEY) return 'anthropic/claude-sonnet-4-5';
  if (env.OPENAI_API_KEY) return 'openai/gpt-5-mini';
  if (env.GOOGLE_GENERATIVE_AI_API_KEY) return 'google/gemini-2.5-flash';

  if (!hasSaid)
    console.error(
      'No model is set, so the support desk runs on a scripted one. For a real model, set ANTHROPIC_API_KEY, ' +
        'OPENAI_API_KEY, GOOGLE_GENERATIVE_AI_API_KEY or LONGWATCH_MODEL.',
    );
  hasSaid = true;
  return script;
}
