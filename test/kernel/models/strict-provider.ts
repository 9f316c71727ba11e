// A scripted provider that refuses what the real servers refuse. Its rules are rebuilt from their docs and from public
// reports, and share no code with what they test.
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { scriptedProvider, type WireReply } from './wire.js';

const RETIRED = /^(claude-sonnet-4-5|gpt-5|gpt-5-mini|gemini-2\.5-flash|gemini-3-pro-preview)$/;
const ajv = new Ajv2020({ strict: false, validateFormats: false });

const hash = (value) =>
  createHash('sha256')
    .update(JSON.stringify(value, (key, inner) => (key === 'cache_control' ? undefined : inner)))
    .digest('hex');

/** A schema and all those inside it. */
function nodesOf(schema) {
  const inner = [
    ...Object.values(schema.properties ?? {}),
    ...Object.values(schema.$defs ?? {}),
    ...['items', 'prefixItems', 'anyOf', 'oneOf', 'allOf'].flatMap((key) => schema[key] ?? []),
  ];
  return [schema, ...inner.flatMap(nodesOf)];
}

function compiles(schema) {
  try {
    return Boolean(ajv.compile(schema));
  } catch {
    return false;
  }
}

const isThinking = ({ type }) => type.endsWith('thinking');

/** Signs what came before a reply, and the thinking block before it. Thinking is no part of the prefix itself. */
function signPrefix({ system, tools }, messages, previous) {
  const said = messages.map(({ role, content }) => [role, content.filter((block) => !isThinking(block))]);
  return `${hash([system, tools, said])}.${previous ? hash(previous) : 'first'}`;
}

const signaturesIn = (messages) =>
  messages.flatMap(({ content }) => content.flatMap(({ signature }) => signature ?? []));

const anthropic = {
  reasoning: ({ body }) => ({ signature: signPrefix(body, body.messages, signaturesIn(body.messages).at(-1)) }),
  refuse({ body }) {
    for (const { input_schema: schema } of body.tools ?? []) {
      if (!compiles(schema)) return 'input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12';
      if (schema.anyOf ?? schema.oneOf ?? schema.allOf) return 'input_schema does not support anyOf at the top level';
    }
    for (const [index, { content }] of body.messages.entries()) {
      if (content.some(({ text }) => text?.trim() === '')) return 'text content blocks must not be blank';
      if (isThinking(content.at(-1))) return 'The final block in an assistant message cannot be `thinking`.';
      const [signature] = signaturesIn([{ content }]);
      const before = body.messages.slice(0, index);
      const previous = signaturesIn(before).at(-1);
      // The oldest blocks may be left out, so the first one that is sent may have had another before it.
      const expected = signPrefix(body, before, previous).slice(0, previous ? undefined : 64);
      if (signature && !signature.startsWith(expected))
        return `messages.${index}.content.0: Invalid \`signature\` in \`thinking\` block. The block is bound to a different conversation.`;
    }
  },
};

const responses = {
  reasoning: () => ({ signature: 'encrypted' }),
  refuse({ body }) {
    if (body.input.some(({ type }) => type === 'item_reference')) return "Item with id 'rs_1' not found.";
    for (const node of (body.tools ?? []).flatMap(({ parameters }) => nodesOf(parameters))) {
      if (node.type === 'array' && (!node.items || Array.isArray(node.items)))
        return 'Invalid schema: array schema missing items.';
      if (/\\p\{|\(\?[=!<]/.test(node.pattern ?? '')) return `Invalid schema: '${node.pattern}' is not a 'regex'.`;
    }
    const count = (wanted) => body.input.filter(({ type }) => type === wanted).length;
    if (count('function_call') > 0 && count('reasoning') === 0)
      return "A 'function_call' came without its 'reasoning' item.";
  },
};

function refuseGeminiNode(node) {
  if (!node.type && !node.anyOf) return 'schema must specify a type';
  if (node.oneOf ?? node.allOf) return 'oneOf and allOf are not supported';
  if (Array.isArray(node.items) || Array.isArray(node.type)) return 'Proto field is not repeating, cannot start list';
  if (node.type === 'array' && !node.items) return 'items: missing field';
  if (node.type === 'object' && Object.keys(node.properties ?? {}).length === 0)
    return 'properties: should be non-empty for OBJECT type';
  if (node.format && node.format !== 'date-time') return "format: only 'enum' and 'date-time' are supported";
  if (node.enum?.some((value) => typeof value !== 'string' || !value)) return 'enum: cannot be empty';
}

const google = {
  reasoning: () => ({ signature: 'signed' }),
  refuse({ body }) {
    for (const { parameters, parametersJsonSchema } of body.tools?.[0].functionDeclarations ?? []) {
      const problem = parameters && nodesOf(parameters).map(refuseGeminiNode).find(Boolean);
      if (problem) return `function_declarations: ${problem}`;
      if (parametersJsonSchema && (parameters || !compiles(parametersJsonSchema)))
        return 'function_declarations: invalid schema';
    }
    const calls = body.contents.flatMap(({ parts }) => parts.filter(({ functionCall }) => functionCall));
    if (calls.some(({ thoughtSignature }) => thoughtSignature !== 'signed'))
      return 'Function call is missing a thought_signature.';
  },
};

const repliesIn = ({ messages }) => messages.filter(({ role }) => role === 'assistant');
const callingReplies = (body) => repliesIn(body).filter(({ tool_calls }) => tool_calls);

export const DETAILS = [
  { type: 'reasoning.text', text: 'Let me think.', format: 'anthropic-claude-v1', index: 0, signature: 'signed' },
  { type: 'reasoning.encrypted', id: 'rs_1', data: 'encrypted', index: 1 },
];

/** The chat-completions servers, by the start of the model's id. */
export const CHAT_SERVERS = {
  deepseek: {
    reasoning: ({ n }) => ({ deltas: [{ reasoning_content: n % 2 ? 'Let me think.' : '' }] }),
    refuse: ({ body }) =>
      callingReplies(body).some(({ reasoning_content }) => typeof reasoning_content !== 'string') &&
      'The `reasoning_content` in the thinking mode must be passed back to the API.',
  },
  groq: {
    reasoning: () => ({ deltas: [{ reasoning: 'Let me ' }, { reasoning: 'think.' }] }),
    refuse: ({ body }) =>
      repliesIn(body).some((reply) => 'reasoning_content' in reply) &&
      "'messages.2' : property 'reasoning_content' is unsupported",
  },
  openrouter: {
    reasoning() {
      const [{ signature, text: _, ...block }, encrypted] = DETAILS;
      const pieces = ['Let me ', 'think.'].map((text) => ({
        reasoning: text,
        reasoning_details: [{ ...block, text }],
      }));
      return { deltas: [...pieces, { reasoning_details: [{ ...block, signature }, encrypted] }] };
    },
    refuse: ({ body }) =>
      callingReplies(body).some(({ reasoning_details }) => !isDeepStrictEqual(reasoning_details, DETAILS)) &&
      'Reasoning details must be preserved in each request.',
  },
  mistral: {
    reasoning: () => ({
      deltas: [{ content: [{ type: 'thinking', thinking: [{ type: 'text', text: 'Let me think.' }] }] }],
    }),
    refuse({ body }) {
      const roles = body.messages.map(({ role }) => role).join(' ');
      if (roles.includes('tool user')) return "Unexpected role 'user' after role 'tool'";
      if (repliesIn(body).some((reply) => 'reasoning_content' in reply || 'reasoning' in reply))
        return 'extra_forbidden: messages.2.assistant.reasoning_content: Extra inputs are not permitted';
      if (repliesIn(body).some(({ content, tool_calls }) => !content && !tool_calls))
        return 'Assistant message must have either content or tool_calls, but not none.';
      if (body.messages.some(({ tool_call_id: id }) => id && !/^[a-zA-Z0-9]{9}$/.test(id)))
        return 'Tool call id must be a-z, A-Z, 0-9, with a length of 9.';
    },
  },
  qwen: {
    reasoning: () => ({ deltas: ['<thi', 'nk>\nLet me think.\n</', 'think>\n\n'].map((content) => ({ content })) }),
    refuse: () => undefined,
  },
};

/**
 * Gives each reply of `script` its server's kind of reasoning. `refusals` has what the server refused. `chatServer`
 * names the rules for a model whose id does not.
 */
export async function strictProvider(script: (request) => WireReply, chatServer?: string) {
  const refusals: string[] = [];
  const server = await scriptedProvider((request) => {
    const model = request.body.model ?? /models\/([^:]+)/.exec(request.path)[1];
    if (RETIRED.test(model))
      return {
        status: 404,
        error: { type: 'not_found_error', status: 'NOT_FOUND', code: 404, message: `model: ${model}` },
      };
    const rules =
      { anthropic, responses, google }[request.format] ?? CHAT_SERVERS[chatServer ?? /^[a-z]+/.exec(model)[0]];
    const message = rules.refuse(request);
    if (!message) return { ...rules.reasoning(request), ...script(request) };
    refusals.push(message);
    return { status: 400, error: { type: 'invalid_request_error', status: 'INVALID_ARGUMENT', code: 400, message } };
  });
  return { ...server, refusals };
}

/** A call whose id every server takes. */
export const wireCall = ({ n }, tool: string, args = {}) => ({
  calls: [{ id: `call${String(n).padStart(5, '0')}`, tool, args: JSON.stringify(args) }],
});
