import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pino } from 'pino';
import { Server } from '../../activities/mcp/server.js';
import { buildTools } from '../../activities/mcp/tools.js';
import { PACKAGE_ROOT } from '../../client/kernel/base/package.js';
import { prepareConfig } from '../../core/features.js';
import { listingOf } from '../../core/mcp/listings.js';
import { warningText } from '../../core/kernel/base/warnings.js';
import { afterTest, tempFolder } from '../support/cleanup.js';

export const TOKEN = 'tok-5ecret-value';

export const realServer = (name: string) =>
  join(PACKAGE_ROOT, 'node_modules', '@modelcontextprotocol', `server-${name}`, 'dist', 'index.js');

export const listed = (name: string, more = {}) => ({ name, inputSchema: { type: 'object' }, ...more });

/** A config whose agent `desk` uses every server. */
export function configWith(mcpServers, agent = {}) {
  const desk = { model: 'ollama/any', instructions: 'Help.', mcp: Object.keys(mcpServers), ...agent };
  return { mcpServers, agents: { desk } };
}

export const taking = (name, properties, more = {}) =>
  listed(name, { inputSchema: { type: 'object', properties, ...more } });

/** The tools that the agent gets from a server `s` that lists these entries. */
export function build(entries, server = {}, agent = {}) {
  const config = prepareConfig(configWith({ s: { command: 'x', ...server } }, agent), {});
  const offers = [{ ...config.mcp.get('desk')[0], listed: listingOf(entries).tools }];
  const { tools, warnings } = buildTools(config.agents.get('desk'), offers, async () => '');
  return { tools, warnings: warnings.map(warningText), names: tools.map(({ name }) => name) };
}

export function readyServer(server, env = {}) {
  return prepareConfig(configWith({ it: server }), env).mcp.get('desk')[0].server;
}

/** A worker's way to a server, with no worker, and the lines that it logs. */
export function openServer(config) {
  const lines = [];
  const server = new Server(
    readyServer(config),
    pino({ level: 'debug' }, { write: (line) => lines.push(JSON.parse(line)) }),
  );
  afterTest(() => server.close());
  async function call(name: string, args = {}, signal = new AbortController().signal) {
    const reached = await server.connect();
    if ('problem' in reached) throw new Error(`unreachable: ${reached.problem}`);
    return reached.connection.call(name, args, signal);
  }
  return { server, lines, call };
}

/** Steers stub-server.js. */
export function stub(tools: unknown[], ...switches: string[]) {
  const folder = tempFolder();
  const file = (name: string) => join(folder, name);
  const ledger = (key: string) =>
    (existsSync(file('ledger')) ? readFileSync(file('ledger'), 'utf8').split('\n').slice(0, -1) : [])
      .map((line) => JSON.parse(line))
      .filter((entry) => key in entry);
  const set = (name: string) => writeFileSync(file(name), '');
  const list = (entries: unknown[]) => {
    writeFileSync(file('next.json'), JSON.stringify(entries));
    renameSync(file('next.json'), file('tools.json'));
  };
  list(tools);
  switches.forEach(set);
  const args = [join(PACKAGE_ROOT, 'test', 'mcp', 'stub-server.js'), folder];
  return {
    config: { command: process.execPath, args, env: { TOKEN } },
    list,
    set,
    unset: (name: string) => rmSync(file(name)),
    ledger,
    calls: () => ledger('call').map(({ call }) => call),
    pids: () => ledger('pid').map(({ pid }) => pid),
  };
}

/** An orphan stays a zombie where nothing reaps it, as in many containers. */
export function isRunning(pid: number) {
  return /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout.trim());
}
