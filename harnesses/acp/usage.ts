import type { UsageUpdate } from '@agentclientprotocol/sdk';

/** Turns the agent's running totals into what has not been charged yet. */
export class Meter {
  #unchargedUsd = 0;
  #contextTokens = 0;

  /** `totalUsd` is the session's cost as the agent last gave it. It is saved between runs. */
  constructor(public totalUsd: number) {}

  onUpdate({ used, cost }: UsageUpdate): void {
    this.#contextTokens = used;
    if (cost?.currency !== 'USD' || !(cost.amount >= 0)) return;
    // A total that falls is of an agent that counts from zero in each process.
    this.#unchargedUsd += cost.amount >= this.totalUsd ? cost.amount - this.totalUsd : cost.amount;
    this.totalUsd = cost.amount;
  }

  takeCostUsd(): number {
    const costUsd = this.#unchargedUsd;
    this.#unchargedUsd = 0;
    return costUsd;
  }

  /** At the end of a turn. If the agent gives no count, its last model call used at least the whole context. */
  takeTokens(reported: unknown): number {
    const tokens = Number(reported ?? this.#contextTokens);
    this.#contextTokens = 0;
    return Math.min(Math.max(0, Math.round(tokens) || 0), 2 ** 31 - 1);
  }
}
