import type { AgentStatus } from 'longwatch';
import type { Api } from './api.js';
import type { Deployments } from './deployments.js';
import type { Ledger } from './ledger.js';
import type { SimulatedUsers } from './users.js';

const USER = 'ada';
const ADMIN_SETTINGS = { enabled: false, schedule: { every: '7h' }, group: 'night' };
const USER_SETTINGS = { enabled: false, schedule: { cron: '30 8 * * *' } };

/** Stores settings and state for two agents, and reads them back. `diary` is in both configs, `new_diary` in config 2. */
export class SavedValues {
  readonly #api: Api;
  readonly #ledger: Ledger;
  readonly #users: SimulatedUsers;
  readonly #deployments: Deployments;
  readonly #configured = new Set<string>();
  #jobs = 0;

  constructor(api: Api, ledger: Ledger, users: SimulatedUsers, deployments: Deployments) {
    this.#api = api;
    this.#ledger = ledger;
    this.#users = users;
    this.#deployments = deployments;
  }

  /** Call it only while all workers have the same config, and not twice at once. */
  async readAndSave(): Promise<void> {
    const agents = this.#deployments.isDeployed ? ['diary', 'new_diary'] : ['diary'];
    await Promise.all(agents.flatMap((agent) => [this.#readOrSaveSettings(agent), this.#replaceState(agent)]));
  }

  /** They are saved only once, so that a later save cannot hide a loss. */
  async #readOrSaveSettings(agent: string): Promise<void> {
    const path = `/agents/${agent}`;
    if (this.#configured.has(agent)) {
      const status = await this.#api.get<AgentStatus>(USER, path);
      return this.#recordSettings('read', agent, status, status.mine);
    }
    await this.#api.send('admin', 'PATCH', path, ADMIN_SETTINGS);
    await this.#api.send(USER, 'PATCH', `${path}/mine`, USER_SETTINGS);
    this.#configured.add(agent);
    this.#recordSettings('saved', agent, ADMIN_SETTINGS, USER_SETTINGS);
  }

  #recordSettings(
    type: 'saved' | 'read',
    agent: string,
    { enabled, schedule, group }: Pick<AgentStatus, 'enabled' | 'schedule' | 'group'>,
    mine: Pick<AgentStatus, 'enabled' | 'schedule'> | null,
  ): void {
    const values = { enabled, schedule, group, 'mine.enabled': mine?.enabled, 'mine.schedule': mine?.schedule };
    for (const [name, value] of Object.entries(values)) this.#ledger.write({ type, key: `${agent}.${name}`, value });
  }

  /** The agent's `conclude` saves the job's name, and gives the state that it found as the job's output. */
  async #replaceState(agent: string): Promise<void> {
    const [name, key] = [`s${this.#jobs++}`, `${agent}.state`];
    const script = { name, turns: [] };
    const { status, output } = await this.#users.runJob({ user: USER, agent, purpose: 'state', script, steering: [] });
    if (status !== 'completed') return;
    this.#ledger.write({ type: 'read', key, value: output });
    this.#ledger.write({ type: 'saved', key, value: name });
  }
}
