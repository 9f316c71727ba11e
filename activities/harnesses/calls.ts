// `host.call`: stores the call, leaves the gate to the workflow, and waits for the result.
import { z } from 'zod';
import type { HarnessCallOptions, HarnessCallResult } from '../../core/harnesses/definitions.js';
import { HARNESS_LIMITS } from '../../core/harnesses/limits.js';
import { invalidRequest, LongwatchError } from '../../core/kernel/base/errors.js';
import { digest, foreignId, newId } from '../../core/kernel/base/ids.js';
import { wellFormed } from '../../core/kernel/base/json.js';
import { checkSize, parseArgument } from '../../core/kernel/base/validation.js';
import { wholeResult } from '../../core/kernel/calls/results.js';
import type { CallPart } from '../../core/kernel/turns/transcript.js';
import { findKey, findRepeated, joinOpenCalls, putKey, type CallKey } from '../../store/harnesses/calls.js';
import { getUser } from '../../store/kernel/access/users.js';
import { update } from '../../store/kernel/base/update.js';
import { getCall, listOpenCalls } from '../../store/kernel/calls/calls.js';
import { policyOf } from '../kernel/access/policy.js';
import { appendCall } from '../kernel/calls/issue.js';
import { jobTools, validateCall } from '../kernel/calls/tools.js';
import { runOwnTool } from './own-tools.js';
import type { Run } from './run.js';
import { HARNESS_STEP } from './starts.js';
import type { Watcher } from './watcher.js';

const KEY = z.object({ key: foreignId.optional() });

interface Request {
  tool: string;
  /** The arguments, as JSON. */
  input: string;
  requestHash: string;
  key: string | undefined;
}

export class Calls {
  #newCalls = 0;

  constructor(
    private readonly run: Run,
    private readonly watcher: Watcher,
  ) {}

  async call(tool: string, args: unknown, options: HarnessCallOptions): Promise<HarnessCallResult> {
    const { run } = this;
    const request = this.#readRequest(tool, args, options);
    const { key, callId } = await run.inOrder(async () => {
      run.signal.throwIfAborted();
      return (await this.#findEarlier(request)) ?? this.#store(request);
    });
    const result = await this.#waitForResult(callId, options);
    run.receivedKeys.add(key);
    return result;
  }

  #readRequest(tool: string, args: unknown, options: HarnessCallOptions): Request {
    if (typeof tool !== 'string') throw invalidRequest("host.call takes a tool's name first.");
    const isOwn = this.run.start.harness.ownTools.some(({ name }) => name === tool);
    if (isOwn && !options.run) throw invalidRequest(`host.call: the harness runs ${tool} itself, so pass { run }.`);
    if (!isOwn && options.run)
      throw invalidRequest(`host.call: ${tool} is not in the harness's ownTools, so leave out run.`);
    checkSize([tool, args]);
    const input = JSON.stringify(args) ?? 'null';
    const { key } = parseArgument('host.call', KEY, { key: options.key });
    return { tool, input, key, requestHash: digest(wellFormed([tool, JSON.parse(input)])) };
  }

  async #findEarlier({ key, tool, requestHash }: Request): Promise<CallKey | undefined> {
    const { run: number } = this.run.start.stored;
    const earlier = await this.run.commit((sql, job) =>
      key === undefined ? findRepeated(sql, job, number, requestHash) : findKey(sql, job, key),
    );
    if (!earlier) return undefined;
    if (earlier.requestHash !== requestHash) {
      const what = `the key ${key} belongs to a call with another tool or other arguments than this call of ${tool}`;
      throw new LongwatchError('request_conflict', `${what}. Give each call a key of its own.`);
    }
    // A commit of its own, because one that is repeated after a lost reply must not look for a call again.
    await this.run.commit((sql, job) => putKey(sql, job, number, earlier));
    return earlier;
  }

  async #store({ tool, input, requestHash, key: given }: Request): Promise<CallKey> {
    const { run, watcher } = this;
    const { services, start } = run;
    await watcher.check();
    if (watcher.isOverBudget && run.ownWrites.size === 0) throw run.stop('budget');
    if (++this.#newCalls > HARNESS_LIMITS.callsPerRun && run.ownWrites.size === 0) throw run.stop('long');

    const callId = newId('call');
    const part: CallPart = { type: 'call', callId, providerId: callId, tool, input };
    const { overlapping, ...context } = await run.commit(async (sql, job) => ({
      tools: await jobTools(services, sql, job),
      policy: await policyOf(services, sql, job, (await getUser(sql, job.userId)).role),
      overlapping: (await listOpenCalls(sql, job)).length,
    }));
    // Outside the transaction, because it runs the tool's schema, which is the user's code.
    const call = await validateCall({ ...context, mayAskDirectly: false }, part, overlapping);

    const stored = { key: given ?? callId, callId, requestHash };
    await run.commit(async (sql, job) => {
      if (await findKey(sql, job, stored.key)) return;
      if (job.head && (await listOpenCalls(sql, job)).length > 0) await joinOpenCalls(sql, job, job.head, part, call);
      else await appendCall(sql, job, part, call, Math.max(1, job.turns));
      await putKey(sql, job, start.stored.run, stored);
      // A run that gets further has not crashed where the earlier ones were lost.
      await update(sql, 'jobs', job, { openTries: { ...job.openTries, [HARNESS_STEP]: 1 } });
    });
    if (!call.result) void run.track(() => run.tellWorkflow());
    return stored;
  }

  async #waitForResult(callId: string, options: HarnessCallOptions): Promise<HarnessCallResult> {
    const { run } = this;
    const { db, changes } = run.services;
    const result = await changes.poll(run.start.job.id, run.signal, async () => {
      const call = await run.guarded(() => getCall(db, callId));
      if (call.result) return wholeResult(call.result, call.output);
      if (call.leftToCaller && options.run) await runOwnTool(run, callId, options.run.bind(options));
      return undefined;
    });
    if (!result || run.signal.aborted) throw run.signal.reason;
    return result;
  }
}
