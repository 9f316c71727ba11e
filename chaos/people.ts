import { setTimeout as sleep } from 'node:timers/promises';
import type { Approval, InboxEvent, Intervention, Job, Outcome } from 'longwatch';
import { Refusal, type Api } from './api.js';
import { ownerOf, type Args, type Command, type Ledger } from './ledger.js';
import type { Plan, PlannedJob, Steering } from './plan.js';

const RETRYABLE = new Set(['worker_lost', 'workflow_lost', 'model_unavailable']);
const PAUSE_MS = 2500;
const RAISED_TURNS = 80;

/** `name` is the ledger's name for the job or event on whose behalf `id` works. */
interface Addressee {
  user: string;
  id: string;
  name: string;
}

/** Does what users and an operator would, over HTTP, and writes down what was sent and what came back. */
export class People {
  readonly #api: Api;
  readonly #ledger: Ledger;
  readonly #plan: Plan;
  readonly #stop: AbortSignal;
  readonly #names = new Map<string, string>();
  readonly #seen = new Set<string>();
  readonly #unknowns = new Map<string, number>();
  #commands = 0;

  constructor(api: Api, ledger: Ledger, plan: Plan, stop: AbortSignal) {
    this.#api = api;
    this.#ledger = ledger;
    this.#plan = plan;
    this.#stop = stop;
  }

  #wait(ms: number): Promise<void> {
    return sleep(ms, undefined, { signal: this.#stop });
  }

  async runJob({ user, script, steering }: PlannedJob): Promise<void> {
    const { name } = script;
    this.#ledger.write({ type: 'job', job: name });
    const request = { agent: 'clerk', prompt: JSON.stringify(script), requestId: name };
    const { id } = await this.#api.send<Job>(user, 'POST', '/jobs', request);
    this.#ledger.write({ type: 'started', job: name, id });
    this.#names.set(id, name);

    const to = { user, id, name };
    let owesResume = false;
    for (const each of steering) if (!(await this.#steer(to, each)) && each.kind === 'pause') owesResume = true;

    for (;;) {
      await this.#wait(1000);
      const { status, error, budget, endedAt } = await this.#api.get<Job>(user, `/jobs/${id}`);
      if (status === 'failed' && error && RETRYABLE.has(error.code)) await this.#retry(to, error.code);
      else if (status === 'paused' && owesResume) owesResume = !(await this.#resume(to));
      else if (endedAt)
        return this.#ledger.write({ type: 'ended', job: name, status, code: error?.code, maxTurns: budget.maxTurns });
    }
  }

  async #retry({ user, id, name }: Addressee, code: string): Promise<void> {
    this.#ledger.write({ type: 'retried', job: name, code });
    await this.#api.send(user, 'POST', `/jobs/${id}/retry`).catch((error: unknown) => {
      // A retry has no id, so one whose answer was lost is refused when it is sent again.
      if (!(error instanceof Refusal && error.status === 409)) throw error;
    });
  }

  /** False if it was refused, as it is by a job that has ended, or has failed and is yet to be retried. */
  async #steer(to: Addressee, { kind, afterMs }: Steering): Promise<boolean> {
    await this.#wait(afterMs);
    switch (kind) {
      case 'message':
      case 'interrupt': {
        const priority = kind === 'message' ? 'normal' : kind;
        return this.#intervene(to, { kind }, (text) => ({ kind: 'inject_message', text, priority }));
      }
      case 'pause':
        if (!(await this.#intervene(to, { kind }, () => ({ kind: 'pause_resume', paused: true })))) return false;
        await this.#wait(PAUSE_MS);
        return this.#resume(to);
      case 'budget':
        return this.#setTurns(to, 1);
      case 'cancel':
        return this.#intervene(to, { kind }, () => ({ kind }));
    }
  }

  #resume(to: Addressee): Promise<boolean> {
    return this.#intervene(to, { kind: 'resume' }, () => ({ kind: 'pause_resume', paused: false }));
  }

  #setTurns(to: Addressee, maxTurns: number): Promise<boolean> {
    return this.#intervene(to, { kind: 'budget', maxTurns }, () => ({ kind: 'update_budget', maxTurns }));
  }

  async #intervene(to: Addressee, command: Command, payload: (id: string) => Intervention): Promise<boolean> {
    const id = `say-${to.name}-${++this.#commands}`;
    const path = `/jobs/${to.id}/interventions`;
    this.#ledger.write({ type: 'sent', id, job: to.name, command });
    let { outcome, code } = await this.#api.send<Outcome>(to.user, 'POST', path, { ...payload(id), id });
    if (outcome === 'pending') this.#ledger.write({ type: 'outcome', id, outcome });
    // Once acknowledged it is never sent again, which would hide its loss.
    while (outcome === 'pending') {
      await this.#wait(1000);
      ({ outcome, code } = await this.#api.get<Outcome>(to.user, `${path}/${id}`));
    }
    this.#ledger.write({ type: 'outcome', id, outcome, code });
    return outcome === 'applied';
  }

  /** Each approval is given once, so one whose answer is lost leaves its job stuck. */
  async newApprovals(user: string): Promise<Approval[]> {
    const { items } = await this.#api.get<{ items: Approval[] }>(user, '/approvals?status=pending&limit=200');
    return items.filter(({ id }) => !this.#seen.has(id) && this.#seen.add(id));
  }

  async answer({ id: approvalId, kind, user, jobId: id, args }: Approval): Promise<unknown> {
    if (kind === 'budget') return this.#setTurns({ user, id, name: this.#names.get(id) ?? id }, RAISED_TURNS);
    if (kind !== 'tool_call' && kind !== 'unknown_outcome') throw new Error(`${id} asked for a ${kind}`);

    const { op, amount: proposed } = args as Args;
    if (kind === 'unknown_outcome') this.#unknowns.set(op, (this.#unknowns.get(op) ?? 0) + 1);
    const { decision, afterMs } = this.#plan.decide(op, 1 + (this.#unknowns.get(op) ?? 0));
    const [approves, amount] = [decision !== 'deny', decision === 'edit' ? proposed + 1000 : proposed];
    await this.#wait(afterMs);
    return this.#intervene({ user, id, name: ownerOf(op) }, { kind: 'answer', to: kind, approves, op, amount }, () => ({
      kind: 'respond_to_approval',
      approvalId,
      decision: approves ? 'approve' : 'deny',
      ...(decision === 'edit' && { args: { amount } }),
    }));
  }

  async sendEvent(user: string, { name, twice }: NonNullable<PlannedJob['event']>): Promise<void> {
    const event = { source: 'chaos', type: 'arrival', id: name, payload: name };
    const post = () => this.#api.send<{ ids: string[] }>(user, 'POST', '/events', event);
    this.#ledger.write({ type: 'event', event: name });
    const { ids } = await post();
    if (twice) await post();
    for (;;) {
      await this.#wait(2000);
      const [state] = (await this.#api.get<InboxEvent>(user, `/events/${ids[0]}`)).agents;
      const { status, reason = null } = state ?? {};
      if (status === 'done' || status === 'set_aside')
        return this.#ledger.write({ type: 'event_ended', event: name, status, reason });
    }
  }

  async liveJobs(user: string): Promise<Job[]> {
    const page = (status: string) => this.#api.get<{ items: Job[] }>(user, `/jobs?status=${status}&limit=200`);
    return (await Promise.all(['running', 'waiting', 'paused'].map(page))).flatMap(({ items }) => items);
  }
}
