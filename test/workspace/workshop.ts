import { installation, recordingModel, spyTool } from '../support/longwatch.js';
import { savedText } from './helpers.js';

export const write = (path: string, content: string, more = {}) => ({
  tool: 'workspace_write',
  args: { path, content, ...more },
});

/** An installation whose model makes the calls that the last prompt lists for each turn, and answers with the last result. */
export async function workshop(workspace, more = {}, agent = {}) {
  const lw = await installation();
  const { model, requests } = recordingModel(({ messages }) => {
    const at = messages.findLastIndex(({ role }) => role === 'user');
    const calls = JSON.parse(messages[at].text)[messages.slice(at).filter(({ role }) => role === 'assistant').length];
    return calls ? { calls } : messages.at(-1).text;
  });
  const tools = {
    gated: spyTool().tool,
    brief: spyTool({ approval: { ttl: '300ms' } }).tool,
    helper: { agent: 'desk' },
  };
  const config = { agents: { desk: { model, instructions: 'Help.', workspace, tools, ...agent } }, ...more };
  return {
    ...lw,
    requests,
    deploy: (env = {}) => lw.work(config, env),
    run: (...turns) => lw.start(JSON.stringify(turns)),
    saved: (id: string) => savedText(lw.db, id),
  };
}
