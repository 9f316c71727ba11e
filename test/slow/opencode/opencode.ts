// The real OpenCode, with a home of its own and a scripted model on a loopback port.
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { json } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { PACKAGE_ROOT } from '../../../client/kernel/base/package.js';
import { afterTest } from '../../support/cleanup.js';
import { folderWith } from '../../support/folders.js';
import { skipWithout } from '../../support/skip.js';

const VERSION = '1.19.5';
/** The one binary that `opencode-ai` would choose. That package downloads several, of 200 MB each. */
const PACKAGE = `opencode-${process.platform}-${process.arch}${process.arch === 'x64' ? '-baseline' : ''}`;
const FOLDER = join(PACKAGE_ROOT, 'node_modules', '.cache', `opencode-${VERSION}`);
const BINARY = join(FOLDER, 'node_modules', PACKAGE, 'bin', 'opencode');

/** Use it as `before(needsOpenCode)`. It installs OpenCode the first time. */
export async function needsOpenCode(this: Mocha.Context) {
  if (existsSync(BINARY)) return;
  this.timeout(600_000);
  mkdirSync(dirname(FOLDER), { recursive: true });
  // Two test files may be doing this at once.
  const draft = mkdtempSync(`${FOLDER}-`);
  try {
    const flags = ['--ignore-scripts', '--no-save', '--no-audit', '--no-fund'];
    await promisify(execFile)('npm', ['install', `--prefix=${draft}`, ...flags, `${PACKAGE}@${VERSION}`]);
    renameSync(draft, FOLDER);
  } catch (error) {
    if (!existsSync(BINARY)) skipWithout(this, 'opencode', error.message);
  } finally {
    rmSync(draft, { recursive: true, force: true });
  }
}

type Reply = string | { tool: string; args: object };

/** `last` is the last message that the model was sent. A request for a session's title does not reach the script. */
export async function openCode(script: (last: { role: string; text: string }) => Reply) {
  const server = createServer((request, response) => {
    if (request.url !== '/v1/chat/completions') return void response.writeHead(404).end();
    void json(request).then(({ messages, tools }) => {
      const { role, content } = messages.at(-1);
      const text = typeof content === 'string' ? content : content.map((part) => part.text).join('');
      response.setHeader('content-type', 'text/event-stream').end(toEvents(tools ? script({ role, text }) : 'Title'));
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  afterTest(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const provider = {
    npm: '@ai-sdk/openai-compatible',
    options: { baseURL: `${url}/v1`, apiKey: 'none' },
    // A cent for each call. OpenCode reports a cost only for a model whose limits it knows.
    models: { model: { cost: { input: 100, output: 0 }, limit: { context: 100_000, output: 1000 } } },
  };
  const config = { model: 'scripted/model', enabled_providers: ['scripted'], provider: { scripted: provider } };
  const home = folderWith({ 'config/opencode/opencode.json': JSON.stringify(config), pids: '' });
  const variables = {
    HOME: home,
    ...Object.fromEntries(
      ['config', 'data', 'cache', 'state'].map((name) => [`XDG_${name.toUpperCase()}_HOME`, join(home, name)]),
    ),
    ...Object.fromEntries(
      ['MODELS_FETCH', 'AUTOUPDATE', 'DEFAULT_PLUGINS', 'LSP_DOWNLOAD'].map((name) => [
        `OPENCODE_DISABLE_${name}`,
        '1',
      ]),
    ),
    // At its start it tries to install the package for writing plugins.
    npm_config_registry: url,
  };
  const exports = Object.entries(variables).map(([name, value]) => `export ${name}='${value}'\n`);
  const command = join(home, 'opencode');
  writeFileSync(command, `#!/bin/sh\n${exports.join('')}echo $$ >> "$HOME/pids"\nexec '${BINARY}' "$@"\n`, {
    mode: 0o755,
  });
  return {
    command,
    home,
    /** The pid of each time that it was started. */
    pids: () => readFileSync(join(home, 'pids'), 'utf8').split('\n').filter(Boolean).map(Number),
  };
}

function toEvents(reply: Reply): string {
  const isText = typeof reply === 'string';
  const toCall = ({ tool, args }) => ({ name: tool, arguments: JSON.stringify(args) });
  const delta = isText
    ? { content: reply }
    : { tool_calls: [{ index: 0, id: randomUUID(), type: 'function', function: toCall(reply) }] };
  const chunk = {
    choices: [{ index: 0, delta, finish_reason: isText ? 'stop' : 'tool_calls' }],
    usage: { prompt_tokens: 100, completion_tokens: 10, total_tokens: 110 },
  };
  return `data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`;
}
