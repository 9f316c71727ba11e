// Answers the agent's requests for permission, each as a call through the gate.
import { once } from 'node:events';
import type {
  PermissionOptionKind,
  RequestPermissionRequest,
  RequestPermissionResponse,
} from '@agentclientprotocol/sdk/unstable';
import type { EarlierCall } from '../../core/harnesses/definitions.js';
import { digest } from '../../core/kernel/base/ids.js';
import { within } from '../../core/kernel/base/timeouts.js';
import type { Calls } from './calls.js';
import { ACP_LIMITS } from './limits.js';
import { toolOf } from './terms.js';
import type { ToolCall } from './tool-call.js';
import { titlesOf } from './tool-server.js';

export const CANCELLED: RequestPermissionResponse = { outcome: { outcome: 'cancelled' } };

/** The result of a call that only led to a second request, such as for a folder and then for the command itself. */
export const ASKED_AGAIN = 'Allowed. The agent then asked for a further permission for the same action.';
/** How the error starts when an approved call could not be allowed after all. */
export const NOT_RUN = 'not run, because the agent';
const NO_REPORT = 'Allowed. The agent ended its turn without reporting a result.';

/** The requests of one prompt. */
export class Permissions {
  /** The calls that were refused, or that had run before. The protocol has no way to tell the agent why. */
  readonly rejected: Omit<EarlierCall, 'key'>[] = [];
  /** For each tool call that is allowed and has not ended, what gives its call a result. */
  readonly #running = new Map<ToolCall, (result: string) => void>();
  #isClosed = false;

  constructor(private readonly calls: Calls) {}

  get areRunning(): boolean {
    return this.#running.size > 0;
  }

  /** The agent has ended its turn, so nothing more can be allowed. */
  close(): void {
    this.#isClosed = true;
    for (const finish of this.#running.values()) finish(NO_REPORT);
  }

  /** `withdrawn` aborts if the agent no longer waits for the answer. */
  async answer(
    request: RequestPermissionRequest,
    call: ToolCall,
    withdrawn: AbortSignal,
  ): Promise<RequestPermissionResponse> {
    call.wasAsked = true;
    this.#running.get(call)?.(ASKED_AGAIN);
    const [allow, reject = CANCELLED] = [choose(request, 'allow_once'), choose(request, 'reject_once')];
    if (allow && this.#isForOurTool(request, call)) return allow;

    await untilInputIsKnown(call);
    const [tool, args, before] = [toolOf(call.kindOf(request.toolCall)), call.argsOf(request.toolCall), call.input];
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
        isAllowed = true;
        respond(allow);
        return this.#untilFinished(call, isSwapped, signal);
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

  /** Such a call goes through the gate when it reaches the tool server, so nobody is asked twice. */
  #isForOurTool({ toolCall }: RequestPermissionRequest, call: ToolCall): boolean {
    return call.kindOf(toolCall) === 'other' && isOurTool(this.calls, call);
  }

  /** An earlier run was allowed this, asked for more, and did nothing after that. So the action has not begun. */
  #wasStoppedAtFurtherRequest(tool: string, args: unknown): boolean {
    const { earlierCalls } = this.calls.host;
    const index = earlierCalls.findIndex((call) => call.tool === tool && digest(call.args) === digest(args));
    return index >= 0 && earlierCalls.slice(index).every(({ result }) => !result || result.text === ASKED_AGAIN);
  }

  #noteRejection(call: ToolCall, rejection: Omit<EarlierCall, 'key'>): void {
    call.wasRejected = true;
    this.rejected.push(rejection);
  }

  /** If the outcome cannot be known, this restarts the harness, which ends the agent and has a person asked. */
  #untilFinished(call: ToolCall, isSwapped: () => boolean, signal: AbortSignal): Promise<string> {
    const { host } = this.calls;
    const onAbort = () => host.restart();
    return new Promise((resolve, reject) => {
      const stopWatching = () => {
        this.#running.delete(call);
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
      this.#running.set(call, finish);
      call.on('change', onChange);
      signal.addEventListener('abort', onAbort);
    });
  }
}

export function isOurTool({ host }: Calls, { firstKind, toolName }: ToolCall): boolean {
  return firstKind === 'other' && host.tools.some(({ name }) => titlesOf(name).includes(toolName));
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
