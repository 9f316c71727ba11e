import { parseOptions } from '../../../core/kernel/base/validation.js';
import type { Environment } from '../../../core/workspace/environment.js';
import { connect, type Target, type Timing } from './connection.js';
import { SshInstance } from './instance.js';
import { sshOptionsSchema, type SshOptions } from './options.js';

export type { SshOptions } from './options.js';

/**
 * Runs the shell's commands on another machine, through the worker's `ssh`. Each job gets a folder there. The host itself
 * enforces the limits on time and memory, and ends a job's processes when the connection ends.
 */
export function sshEnvironment(options: SshOptions): Environment {
  return sshEnvironmentWith(options, { silenceMs: 30_000, retryMs: 30_000 });
}

export function sshEnvironmentWith(options: SshOptions, timing: Timing): Environment {
  const ssh = parseOptions('sshEnvironment', sshOptionsSchema, options);
  const instances = new Map<string, SshInstance>();

  function targetOf(id: string): Target {
    if (!/^\w{1,64}$/.test(id)) throw new Error("an instance's id must be 1 to 64 letters, digits or _");
    return { ...ssh, ...timing, instance: id };
  }

  function drop(id: string): void {
    instances.get(id)?.cut();
    instances.delete(id);
  }

  async function open(id: string, action: 'create' | 'open', signal: AbortSignal): Promise<SshInstance | undefined> {
    drop(id);
    const connection = await connect(targetOf(id), action, signal);
    if (connection) instances.set(id, new SshInstance(targetOf(id), connection));
    return instances.get(id);
  }

  async function create(id: string, signal: AbortSignal): Promise<SshInstance> {
    const instance = await open(id, 'create', signal);
    if (!instance) throw new Error(`the new folder on ${ssh.host} was removed`);
    return instance;
  }

  return {
    name: `ssh://${ssh.user}@${ssh.host}:${ssh.port}/${ssh.folder}`,
    suspendable: true,
    durable: true,
    maxMemoryBytes: ssh.maxMemoryBytes,
    create,
    async suspend(id) {
      await instances.get(id)?.close();
      instances.delete(id);
    },
    async restore(id, signal, refill) {
      const kept = await open(id, 'open', signal);
      if (kept) return kept;
      const empty = await create(id, signal);
      await refill(empty);
      return empty;
    },
    async destroy(id, signal) {
      drop(id);
      const survivor = await connect(targetOf(id), 'destroy', signal);
      survivor?.cut('it is no longer needed');
      if (survivor) throw new Error(`the folder on ${ssh.host} could not be removed`);
    },
  };
}
