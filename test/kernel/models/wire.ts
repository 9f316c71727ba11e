// A scripted provider: a loopback server, and each wire format's events for a reply that a test describes.
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { callModel } from '../../../activities/kernel/models/call.js';
import { DEFAULT_MODELS } from '../../../examples/support/model.js';
import { afterTest } from '../../support/cleanup.js';

export const KEY = 'scripted-key-0123456789';
export const USAGE = { input: 1000, output: 100 };

export interface WireReply {
  text?: string;
  calls?: { id: string; tool: string; args: string }[];
  /** Opens the reply with reasoning that carries this signature, in the format's own way. */
  signature?: string;
  /** Stops inside the last call's arguments: by a socket reset, a clean end, or the output limit. */
  cut?: 'reset' | 'end' | 'limit';
  usage?: typeof USAGE | null;
  /** The provider's own word for why the reply ended. */
  finish?: string;
  /** For chat completions: deltas that come before the text. */
  deltas?: object[];
}

const halves = (text: string) => [text.slice(0, text.length >> 1), text.slice(text.length >> 1)];

/** Stands where a cut stream stops. */
const MID_ARGUMENTS = Symbol('mid-arguments');

function argumentEvents(args: string, cut: WireReply['cut'], toEvent: (piece: string) => object) {
  const [first, second] = halves(args).map(toEvent);
  return cut === 'limit' ? [first] : [first, MID_ARGUMENTS, second];
}

function anthropicEvents({ text, calls = [], signature, cut, usage = USAGE, finish }: WireReply) {
  let index = -1;
  const start = (content_block) => ({ type: 'content_block_start', index: ++index, content_block });
  const delta = (change) => ({ type: 'content_block_delta', index, delta: change });
  const stop = () => ({ type: 'content_block_stop', index });
  const thinking = () => [
    start({ type: 'thinking', thinking: '', signature: '' }),
    delta({ type: 'thinking_delta', thinking: ' Let me think.\n' }),
    delta({ type: 'signature_delta', signature }),
    stop(),
    start({ type: 'redacted_thinking', data: `redacted ${signature}` }),
    stop(),
  ];
  return [
    { type: 'message_start', message: { id: 'msg_1', role: 'assistant', usage: { input_tokens: usage?.input ?? 0 } } },
    ...(signature ? thinking() : []),
    ...(text
      ? [
          start({ type: 'text', text: '' }),
          ...halves(text).map((piece) => delta({ type: 'text_delta', text: piece })),
          stop(),
        ]
      : []),
    ...calls.flatMap(({ id, tool, args }) => [
      start({ type: 'tool_use', id, name: tool, input: {} }),
      ...argumentEvents(args, cut, (partial_json) => delta({ type: 'input_json_delta', partial_json })),
      stop(),
    ]),
    {
      type: 'message_delta',
      delta: { stop_reason: finish ?? (cut === 'limit' ? 'max_tokens' : calls.length > 0 ? 'tool_use' : 'end_turn') },
      usage: { output_tokens: usage?.output ?? 0 },
    },
    { type: 'message_stop' },
  ];
}

function responsesEvents({ text, calls = [], signature, cut, usage = USAGE, finish }: WireReply) {
  let output_index = -1;
  const added = (item) => ({ type: 'response.output_item.added', output_index: ++output_index, item });
  const done = (item) => ({ type: 'response.output_item.done', output_index, item });
  const piece = (kind, item_id, delta) => ({ type: `response.${kind}.delta`, item_id, output_index, delta });
  const [reasoning, message] = [
    { type: 'reasoning', id: 'rs_1' },
    { type: 'message', id: 'msg_1' },
  ];
  return [
    { type: 'response.created', response: { id: 'resp_1', created_at: 1, model: 'scripted' } },
    ...(signature
      ? [added({ ...reasoning, encrypted_content: 'unfinished' }), done({ ...reasoning, encrypted_content: signature })]
      : []),
    ...(text
      ? [added(message), ...halves(text).map((half) => piece('output_text', message.id, half)), done(message)]
      : []),
    ...calls.flatMap(({ id, tool, args }, n) => {
      const item = { type: 'function_call', id: `fc_${n}`, call_id: id, name: tool };
      const end =
        cut === 'limit'
          ? { arguments: halves(args)[0], status: 'incomplete' }
          : { arguments: args, status: 'completed' };
      return [
        added({ ...item, arguments: '' }),
        ...argumentEvents(args, cut, (half) => piece('function_call_arguments', item.id, half)),
        done({ ...item, ...end }),
      ];
    }),
    {
      type: finish || cut === 'limit' ? 'response.incomplete' : 'response.completed',
      response: {
        incomplete_details: finish || cut === 'limit' ? { reason: finish ?? 'max_output_tokens' } : null,
        usage: usage ? { input_tokens: usage.input, output_tokens: usage.output } : undefined,
      },
    },
  ];
}

/** Google sends a call whole, with its arguments as an object, so a cut falls inside an event. */
function googleEvents({ text, calls = [], signature, cut, usage = USAGE, finish }: WireReply) {
  const event = (part, more = {}) => ({ candidates: [{ content: { role: 'model', parts: [part] }, ...more }] });
  const callEvents = calls.map(({ id, tool, args }) =>
    event({ functionCall: { id, name: tool, args: args ? JSON.parse(args) : undefined }, thoughtSignature: signature }),
  );
  return [
    ...(text ? halves(text).map((half) => event({ text: half })) : []),
    ...(cut === 'limit' ? [] : [MID_ARGUMENTS, ...callEvents]),
    {
      ...event({ text: '' }, { finishReason: finish ?? (cut === 'limit' ? 'MAX_TOKENS' : 'STOP') }),
      usageMetadata: usage ? { promptTokenCount: usage.input, candidatesTokenCount: usage.output } : undefined,
    },
  ];
}

function chatEvents({ deltas = [], text, calls = [], signature, cut, usage = USAGE, finish }: WireReply) {
  const event = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });
  const extra_content = signature && { google: { thought_signature: signature } };
  return [
    event({ role: 'assistant' }),
    ...deltas.map((delta) => event(delta)),
    ...(text ? halves(text).map((content) => event({ content })) : []),
    ...calls.flatMap(({ id, tool, args }, index) => [
      event({ tool_calls: [{ index, id, type: 'function', function: { name: tool, arguments: '' }, extra_content }] }),
      ...argumentEvents(args, cut, (half) => event({ tool_calls: [{ index, function: { arguments: half } }] })),
    ]),
    event({}, finish ?? (cut === 'limit' ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop')),
    ...(usage ? [{ choices: [], usage: { prompt_tokens: usage.input, completion_tokens: usage.output } }] : []),
  ];
}

const ofType = (items, type) => items.filter((item) => item.type === type);

/** For each format: a reply's events, and the calls and results that a request's body holds. */
const FORMATS = {
  anthropic: {
    events: anthropicEvents,
    read(body) {
      const blocks = body.messages.flatMap(({ content }) => content);
      return {
        calls: ofType(blocks, 'tool_use').map(({ id, name, input }) => ({ id, tool: name, args: input })),
        results: ofType(blocks, 'tool_result').map(({ tool_use_id, content }) => ({ id: tool_use_id, text: content })),
      };
    },
  },
  responses: {
    events: responsesEvents,
    read: ({ input }) => ({
      calls: ofType(input, 'function_call').map((item) => ({
        id: item.call_id,
        tool: item.name,
        args: JSON.parse(item.arguments),
      })),
      results: ofType(input, 'function_call_output').map(({ call_id, output }) => ({ id: call_id, text: output })),
    }),
  },
  google: {
    events: googleEvents,
    read(body) {
      const parts = (kind) => body.contents.flatMap((content) => content.parts.flatMap((part) => part[kind] ?? []));
      return {
        calls: parts('functionCall').map(({ id, name, args }) => ({ id, tool: name, args })),
        results: parts('functionResponse').map(({ id, response }) => ({ id, text: response.content })),
      };
    },
  },
  chat: {
    events: chatEvents,
    read: ({ messages }) => ({
      calls: messages
        .flatMap((message) => message.tool_calls ?? [])
        .map(({ id, function: fn }) => ({ id, tool: fn.name, args: JSON.parse(fn.arguments) })),
      results: messages
        .filter(({ role }) => role === 'tool')
        .map(({ tool_call_id, content }) => ({ id: tool_call_id, text: content })),
    }),
  },
};

const FORMAT_OF = { anthropic: 'anthropic', openai: 'responses', google: 'google', ollama: 'chat', compatible: 'chat' };

/** A model for each provider. The price list knows the first three. */
export const MODELS = {
  anthropic: DEFAULT_MODELS.ANTHROPIC_API_KEY,
  openai: DEFAULT_MODELS.OPENAI_API_KEY,
  google: DEFAULT_MODELS.GOOGLE_GENERATIVE_AI_API_KEY,
  ollama: 'ollama/scripted:8b',
  compatible: 'compatible/acme/scripted',
};

/** Aims every provider at `url`, each under a path of its own. */
export function envFor(url: string) {
  return {
    ANTHROPIC_BASE_URL: `${url}/anthropic/v1`,
    OPENAI_BASE_URL: `${url}/openai/v1`,
    GOOGLE_GENERATIVE_AI_BASE_URL: `${url}/google/v1beta`,
    OLLAMA_HOST: `${url}/ollama`,
    OPENAI_COMPATIBLE_BASE_URL: `${url}/compatible/v1`,
    ANTHROPIC_API_KEY: `${KEY}-anthropic`,
    OPENAI_API_KEY: `${KEY}-openai`,
    GOOGLE_GENERATIVE_AI_API_KEY: `${KEY}-google`,
    OLLAMA_API_KEY: `${KEY}-ollama`,
    OPENAI_COMPATIBLE_API_KEY: `${KEY}-compatible`,
  };
}

type Answer =
  | WireReply
  | { events: object[]; cut?: 'reset' | 'end' }
  | { status: number; error: object; headers?: Record<string, string> }
  | { status: number; body: unknown }
  | 'hang up';

const frame = (event) => `${event.type ? `event: ${event.type}\n` : ''}data: ${JSON.stringify(event)}\n\n`;

export function eventsOf(provider: string, reply: WireReply) {
  return FORMATS[FORMAT_OF[provider]].events(reply).filter((event) => event !== MID_ARGUMENTS);
}

function send(response: ServerResponse, format: string, answer: Answer) {
  if (answer === 'hang up') return response.socket.resetAndDestroy();
  if ('status' in answer) {
    response.writeHead(answer.status, { 'content-type': 'application/json', ...answer.headers });
    return response.end(JSON.stringify('body' in answer ? answer.body : { type: 'error', error: answer.error }));
  }
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const events = 'events' in answer ? answer.events : FORMATS[format].events(answer);
  const frames = (some) =>
    some
      .filter((event) => event !== MID_ARGUMENTS)
      .map(frame)
      .join('');
  if (!answer.cut || answer.cut === 'limit')
    return response.end(frames(events) + (format === 'chat' ? 'data: [DONE]\n\n' : ''));

  const at = events.lastIndexOf(MID_ARGUMENTS);
  const sent = at < 0 ? frames(events) : frames(events.slice(0, at)) + frame(events[at + 1]).slice(0, -20);
  return answer.cut === 'end' ? response.end(sent) : response.write(sent, () => response.socket.resetAndDestroy());
}

const roomyOllama = { ps: () => ({ models: [{ name: 'scripted:8b', context_length: 256_000 }] }) };

/**
 * Answers each provider's requests from a list, whose last answer repeats, or from a function. `ollama` has the routes
 * of Ollama's own API.
 */
export async function scriptedProvider(script: Answer[] | ((request) => Answer), ollama: object = roomyOllama) {
  const requests = [];
  const requestsTo = (provider: string) => requests.filter((request) => request.provider === provider);
  async function serve(incoming: IncomingMessage, response: ServerResponse) {
    const { url: path, headers } = incoming;
    const route = /^\/ollama\/api\/(\w+)/.exec(path)?.[1];
    if (route) {
      const answer = ollama[route]?.(incoming.method === 'POST' ? await json(incoming) : undefined);
      return response.writeHead(answer?.status ?? (answer ? 200 : 404)).end(JSON.stringify(answer?.body ?? answer));
    }
    const [at, provider, body] = [Date.now(), path.split('/')[1], await json(incoming)];
    const format = FORMAT_OF[provider];
    const n = requestsTo(provider).length;
    const request = { at, n, provider, format, path, headers, body, ...FORMATS[format].read(body) };
    requests.push(request);
    send(response, format, Array.isArray(script) ? (script[n] ?? script.at(-1)) : script(request));
  }
  // A request that cannot be read is hung up on, which fails the test that sent it.
  const server = createServer((incoming, response) => void serve(incoming, response).catch(() => response.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  afterTest(close);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return { url, env: envFor(url), requests, requestsTo, close };
}

/** One model call, outside any job. */
export function ask(model, env, { messages = [], results = new Map(), tools = [], modelSettings = {}, ...more } = {}) {
  return callModel({
    agent: { model, definition: { instructions: 'Help.', modelSettings } },
    tools,
    transcript: { messages: [{ v: 1, role: 'user', text: 'Go.' }, ...messages], results },
    env,
    ...more,
    signal: AbortSignal.timeout(20_000),
  });
}
