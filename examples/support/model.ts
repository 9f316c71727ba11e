/** The model to use with each provider's key. Providers retire models: `longwatch doctor --models` tries yours. */
export const DEFAULT_MODELS = {
  ANTHROPIC_API_KEY: 'anthropic/claude-sonnet-5-5',
  OPENAI_API_KEY: 'openai/gpt-6-luna',
  GOOGLE_GENERATIVE_AI_API_KEY: 'google/gemini-3.8-flash',
};

let hasSaid = false;

/** A real model if there is one to be had. Only this example falls back to a script; delete that for an agent of your own. */
export function chooseModel<Script>(script: Script) {
  const { env } = process;
  if (env.LONGWATCH_MODEL) return env.LONGWATCH_MODEL;
  for (const [key, model] of Object.entries(DEFAULT_MODELS)) if (env[key]?.trim()) return model;

  if (!hasSaid)
    console.error(
      'No model is set, so the support desk runs on a scripted one. For a real model, set ANTHROPIC_API_KEY, ' +
        'OPENAI_API_KEY, GOOGLE_GENERATIVE_AI_API_KEY or LONGWATCH_MODEL.',
    );
  hasSaid = true;
  return script;
}
