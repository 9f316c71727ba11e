// An MCP server over stdio that a test steers through a folder. It writes its own JSON, so that it can be wrong.
import { appendFileSync, existsSync, readFileSync, watch } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';

const folder = process.argv[2];
const has = (file) => existsSync(join(folder, file));
const book = (entry) => appendFileSync(join(folder, 'ledger'), `${JSON.stringify(entry)}\n`);
const send = (message) => process.stdout.write(`${JSON.stringify({ jsonrpc: '2.0', ...message })}\n`);

book({ pid: process.pid });
if (has('away')) {
  process.stderr.write(`the token ${process.env.TOKEN} was refused`);
  process.exit(3);
}
if (has('stubborn')) {
  process.on('SIGTERM', () => {});
  setInterval(() => {}, 1000);
}
console.log('A banner, which is not JSON');
watch(folder, (_, file) => file === 'announce' && send({ method: 'notifications/tools/list_changed' })).unref();

const methods = {
  // `logging: []` is how PHP writes an empty object.
  initialize: ({ protocolVersion }) => ({
    result: { protocolVersion, capabilities: { tools: {}, logging: [] }, serverInfo: { name: 'stub', version: '1' } },
  }),
  'tools/list'({ cursor = '0' }) {
    const tools = JSON.parse(readFileSync(join(folder, 'tools.json'), 'utf8'));
    const end = Number(cursor) + 2;
    return { result: { tools: tools.slice(end - 2, end), nextCursor: end < tools.length ? String(end) : undefined } };
  },
  'tools/call'({ name, arguments: args }) {
    book({ call: name, args });
    if (args.act === 'die') process.exit(1);
    if (args.act === 'hang') return undefined;
    if (args.act === 'refuse') return { error: { code: -32000, message: `bad token ${process.env.TOKEN}` } };
    return { result: { content: [{ type: 'text', text: `${name} done` }] } };
  },
  'notifications/cancelled': () => book({ cancelled: true }),
};

createInterface({ input: process.stdin }).on('line', (line) => {
  const { id, method, params = {} } = JSON.parse(line);
  if (has('brittle') && !methods[method] && id !== undefined) process.exit(1);
  const answer = !has('silent') && methods[method]?.(params);
  if (answer) send({ id, ...answer });
});
