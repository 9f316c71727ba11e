// One tool call of the agent's, put together from its updates, and the arguments that an approval of it covers.
import { EventEmitter } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type { ToolCallContent, ToolCallUpdate, ToolKind } from '@agentclientprotocol/sdk';
import { isRecord } from '../../core/kernel/base/json.js';

type Args = Record<string, unknown>;

function toArgs(rawInput: unknown): Args {
  if (isRecord(rawInput)) return rawInput;
  return rawInput === undefined || rawInput === null || rawInput === '' ? {} : { input: rawInput };
}

const isEmpty = (args: Args) => Object.keys(args).length === 0;

export class ToolCall extends EventEmitter<{ change: [] }> {
  /** How the agent first named the tool. A later title is often the model's text, such as a command. */
  readonly toolName: string;
  readonly firstKind: ToolKind;
  /** The latest value of each field. */
  fields: ToolCallUpdate;
  wasAsked = false;
  wasRejected = false;
  /** The agent has sent an update about it, and not only a request for permission. */
  isReported = false;

  constructor(
    first: ToolCallUpdate,
    private readonly cwd: string,
  ) {
    super();
    this.toolName = first.name ?? first.title ?? '';
    this.firstKind = first.kind ?? 'other';
    this.fields = { toolCallId: first.toolCallId };
  }

  get isFinished(): boolean {
    return this.fields.status === 'completed' || this.fields.status === 'failed';
  }

  /** The reported input, without what does not change the action: a model rewords a command's description each time. */
  get input(): Args {
    const input = { ...toArgs(this.fields.rawInput) };
    if (this.fields.kind === 'execute') delete input.description;
    if (input.cwd === this.cwd) delete input.cwd;
    return input;
  }

  /** It was announced with a placeholder for its input. OpenCode may ask for permission before it sends the real one. */
  get awaitsInput(): boolean {
    const { rawInput, status = 'pending' } = this.fields;
    return status === 'pending' && isRecord(rawInput) && isEmpty(this.input);
  }

  get output(): string {
    const { content, rawOutput } = this.fields;
    const text = (content ?? []).flatMap(textOf).join('\n');
    return text || (typeof rawOutput === 'string' ? rawOutput : JSON.stringify(rawOutput ?? undefined)) || '';
  }

  update(update: ToolCallUpdate): void {
    const given = Object.entries(update).filter(([, value]) => value !== null && value !== undefined);
    this.fields = { ...this.fields, ...Object.fromEntries(given) };
    this.isReported = true;
    this.emit('change');
  }

  kindOf(request: ToolCallUpdate): ToolKind {
    return request.kind ?? this.fields.kind ?? 'other';
  }

  /**
   * The request's raw input, and whatever else the updates gave: OpenCode leaves a command's folder out of its request.
   * Two different actions must never get the same arguments, because one approval would cover either.
   */
  argsOf(request: ToolCallUpdate): Args {
    const args = { ...this.input, ...toArgs(request.rawInput) };
    if (!isEmpty(args)) {
      // Any number of tools have this kind.
      if (this.kindOf(request) !== 'other') return args;
      return 'toolName' in args ? { toolName: this.toolName, input: args } : { ...args, toolName: this.toolName };
    }
    const content = request.content ?? this.fields.content ?? [];
    const locations = request.locations ?? this.fields.locations ?? [];
    return {
      title: request.title ?? this.fields.title ?? '',
      ...(locations.length > 0 && { locations }),
      ...(content.length > 0 && { content }),
      // Only a diff says exactly what will happen. Otherwise the approval is for this one tool call.
      ...(!content.some(({ type }) => type === 'diff') && { toolCallId: request.toolCallId }),
    };
  }

  /** Whether the agent now reports another value for one of `args`. `before` was its input when it asked. */
  differsFrom(args: Args, before: Args): boolean {
    return Object.entries(this.input).some(
      ([key, value]) => key in args && !isDeepStrictEqual(value, args[key]) && !isDeepStrictEqual(value, before[key]),
    );
  }
}

function textOf(part: ToolCallContent): string[] {
  if (part.type === 'diff') return [`Changed ${part.path}.`];
  return part.type === 'content' && part.content.type === 'text' ? [part.content.text] : [];
}
