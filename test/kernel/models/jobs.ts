import { installation, spyTool } from '../../support/longwatch.js';
import { MODELS, scriptedProvider } from './wire.js';

export const PROVIDERS = Object.keys(MODELS);
/** Ollama speaks the same format as `compatible`, through the same code. */
const ONE_PER_FORMAT = PROVIDERS.filter((provider) => provider !== 'ollama');

/** A worker with one agent for each provider, named after it. Each has its own spies, made from `tools`. */
export async function onTheWire(script, tools = {}, agent = {}) {
  const [lw, server] = await Promise.all([installation(), scriptedProvider(script)]);
  const mapTools = (make) => Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, make(name, tool)]));
  const spies = Object.fromEntries(PROVIDERS.map((provider) => [provider, mapTools((_, tool) => spyTool(tool))]));
  const agents = PROVIDERS.map((provider) => [
    provider,
    { model: MODELS[provider], instructions: 'Help.', tools: mapTools((name) => spies[provider][name].tool), ...agent },
  ]);
  await lw.work({ agents: Object.fromEntries(agents) }, server.env);

  const start = async (provider: string) => (await lw.client.startJob({ agent: provider, prompt: 'Go.' })).id;
  /** Runs a job in every wire format at once, and checks each when all have ended. */
  async function runEach(check, providers = ONE_PER_FORMAT) {
    const jobs = await Promise.all(providers.map(async (provider) => lw.ended(await start(provider))));
    for (const job of jobs) {
      const provider = job.agent;
      try {
        check({ provider, job, requests: server.requestsTo(provider), ...spies[provider] });
      } catch (error) {
        throw new Error(`${provider}: ${error.message}\n${JSON.stringify(job.error)}`, { cause: error });
      }
    }
  }
  return { ...lw, ...server, start, runEach };
}
