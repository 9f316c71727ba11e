// Answers the agent's requests for permission, each as a call through the gate.
import { once } from 'node:events';
import type {
  PermissionOptionKind,
  RequestPermissionRequest,
  RequestPermissionResponse,
  ToolKind,
} from '@agentclientprotocol/sdk';
import { digest } from '../../core/kernel/base/ids.js';
import { within } from '../../core/kernel/base/timeouts.js';
import type { Calls, Outcome } from './calls.js';
import { ACP_LIMITS } from './limits.js';
import { toolOf } from './terms.js';
import type { ToolCall } from './tool-call.js';
import { titlesOf } from './tool-server.js';

export const CANCELLED: RequestPermissionResponse = { outcome: { outcome: 'cancelled' } };

/** The result of a call that only led to a second request, such as for a folder and then for the command itself. */
export const ASKED_AGAIN = 'Allowed. The agent then asked for a further permission for the same action.';
/** How the error starts when an approved call could not be allowed after all. */
export const NOT_RUN = 'not run, because the agent';
const NO_REPORT = 'Allowed. The agent went on without reporting a result.';

/** A request that was allowed, and whose tool call has not ended. */
interface Running {
  call: ToolCall;
  kind: ToolKind;
  /** Gives the request's call its result. */
  finish: (result: string) => void;
}

/** The requests of one prompt. */
export class Permissions {
  /** The calls that were refused, or that had run before. The protocol has no way to tell the agent why. */
  readonly rejected: Outcome[] = [];
  readonly #running = new Set<Running>();
  #hasAllowed = false;
  #isClosed = false;

  /** `explained` has the rejections that earlier prompts of this run gave the reasons for. */
  constructor(
    private readonly calls: Calls,
    private readonly explained: Outcome[],
  ) {}

  get unexplained(): Outcome[] {
    return this.rejected.filter((rejection) => !this.explained.some((other) => isSameCall(rejection, other)));
  }

  get areRunning(): boolean {
    return this.#running.size > 0;
  }

  /** The agent has ended its turn, so nothing more can be allowed. */
  close(): void {
    this.#isClosed = true;
    for (const { finish } of this.#running) finish(NO_REPORT);
  }

  /** `withdrawn` aborts if the agent no longer waits for the answer. */
  async answer(
    request: RequestPermissionRequest,
    call: ToolCall,
    withdrawn: AbortSignal,
  ): Promise<RequestPermissionResponse> {
    call.wasAsked = true;
    this.#finishEarlierRequests(call, call.kindOf(request.toolCall));
    const [allow, reject = CANCELLED] = [choose(request, 'allow_once'), choose(request, 'reject_once')];
    if (allow && this.#isForOurTool(request, call)) return allow;

    await untilInputIsKnown(call);
    const kind = call.kindOf(request.toolCall);
    const [tool, args, before] = [toolOf(kind), call.argsOf(request.toolCall), call.input];
    // Explaining a rejection takes a prompt, and that prompt must not be what makes the call run after all.
    const repeated = this.explained.find((other) => isSameCall({ tool, args }, other));
    if (repeated && (!this.#hasAllowed || repeated.result?.status === 'unknown')) {
      this.#noteRejection(call, repeated);
      return reject;
    }
    if (!allow) {
      const text = `Not run: the agent offered no way to allow ${tool} only once.`;
      void this.calls.host.progress(text);
      this.#noteRejection(call, { tool, args, result: { status: 'denied', text } });
      return reject;
    }

    const isSwapped = () => call.differsFrom(args, before);
    return new Promise((respond) => {
      let isAllowed = false;
      const run = (signal: AbortSignal) => {
        if (call.isFinished) throw new Error('the agent ended this tool call without waiting for permission.');
        if (this.#isClosed || withdrawn.aborted) throw new Error(`${NOT_RUN} withdrew its request.`);
        if (isSwapped()) throw new Error(`${NOT_RUN} changed the arguments after it asked.`);
        isAllowed = this.#hasAllowed = true;
        respond(allow);
        return this.#untilFinished(call, kind, isSwapped, signal);
      };
      this.calls.make(tool, args, { run }).then(
        (result) => {
          if (isAllowed) return;
          if (result.text === ASKED_AGAIN && this.#wasStoppedAtFurtherRequest(tool, args)) return respond(allow);
          this.#noteRejection(call, { tool, args, result });
          respond(reject);
        },
        () => respond(CANCELLED),
      );
    });
  }

  /** A new request shows that the agent has got past an earlier one of the same tool call, or one that it never reports on. */
  #finishEarlierRequests(call: ToolCall, kind: ToolKind): void {
    for (const earlier of this.#running) {
      // Anything but a request for access, followed by one for the action, may be two actions under one id.
      if (earlier.call === call)
        earlier.finish(earlier.kind === 'other' && kind !== 'other' && call.isReported ? ASKED_AGAIN : NO_REPORT);
      else if (!earlier.call.isReported) earlier.finish(NO_REPORT);
    }
  }

  /** Such a call goes through the gate when it reaches the tool server, so nobody is asked twice. */
  #isForOurTool({ toolCall }: RequestPermissionRequest, call: ToolCall): boolean {
    return call.kindOf(toolCall) === 'other' && isOurTool(this.calls, call);
  }

  /** An earlier run was allowed this, asked for more, and did nothing after that. So the action has not begun. */
  #wasStoppedAtFurtherRequest(tool: string, args: unknown): boolean {
    const { earlierCalls } = this.calls.host;
    const index = earlierCalls.findIndex((call) => isSameCall(call, { tool, args }));
    return index >= 0 && earlierCalls.slice(index).every(({ result }) => !result || result.text === ASKED_AGAIN);
  }

  #noteRejection(call: ToolCall, rejection: Outcome): void {
    call.wasRejected = true;
    this.rejected.push(rejection);
  }

  /** If the outcome cannot be known, this restarts the harness, which ends the agent and has a person asked. */
  #untilFinished(call: ToolCall, kind: ToolKind, isSwapped: () => boolean, signal: AbortSignal): Promise<string> {
    const { host } = this.calls;
    const onAbort = () => host.restart();
    return new Promise((resolve, reject) => {
      const stopWatching = () => {
        this.#running.delete(running);
        call.off('change', onChange);
        signal.removeEventListener('abort', onAbort);
      };
      const finish = (result: string) => {
        stopWatching();
        // OpenCode reports a command that it has killed as completed.
        if (host.signal.aborted) return;
        if (call.fields.status === 'failed') reject(new Error(result || 'the agent reported a failure.'));
        else resolve(result);
      };
      const onChange = () => {
        if (isSwapped()) {
          stopWatching();
          void host.progress(`The agent changed the arguments of an allowed call to ${JSON.stringify(call.input)}.`);
          host.restart();
        } else if (call.isFinished) {
          // A tool's output must not pass for Longwatch's own mark.
          finish(call.output === ASKED_AGAIN ? JSON.stringify(call.output) : call.output);
        }
      };
      const running = { call, kind, finish };
      this.#running.add(running);
      call.on('change', onChange);
      signal.addEventListener('abort', onAbort);
    });
  }
}

export function isOurTool({ host }: Calls, { firstKind, toolName }: ToolCall): boolean {
  return firstKind === 'other' && host.tools.some(({ name }) => titlesOf(name).includes(toolName));
}

function isSameCall(one: Omit<Outcome, 'result'>, other: Omit<Outcome, 'result'>): boolean {
  return one.tool === other.tool && digest(one.args) === digest(other.args);
}

/** Never an "always" option: the agent would keep it, and stop asking. */
function choose({ options }: RequestPermissionRequest, kind: PermissionOptionKind) {
  const option = options.find((offered) => offered.kind === kind);
  return option && { outcome: { outcome: 'selected' as const, optionId: option.optionId } };
}

async function untilInputIsKnown(call: ToolCall): Promise<void> {
  if (!call.awaitsInput) return;
  await within(ACP_LIMITS.inputMs, async (signal) => {
    while (call.awaitsInput) await once(call, 'change', { signal });
  }).catch(() => {});
}
