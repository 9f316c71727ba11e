import { z } from 'zod';
import { fields } from '../../../core/kernel/agents/config-fields.js';

const MIB = 1024 * 1024;

export interface SshOptions {
  /** The host's name or address. It must run Linux, and have `python3`, version 3.8 or later. */
  host: string;
  /** The SSH server's port. @default 22 */
  port?: number;
  /** The account that runs the commands. They can do all that it can. */
  user: string;
  /** The path, on the worker, of a private key with no passphrase. */
  identityFile: string;
  /** The path, on the worker, of a file in OpenSSH's `known_hosts` format. A host whose key is not in it is refused. */
  knownHostsFile: string;
  /** The folder on the host that holds the jobs' folders. A relative path starts at the account's home. @default 'longwatch-workspaces' */
  folder?: string;
  /** The most memory that one job's processes may use together, in bytes. At least 32 MiB. @default 1 GiB */
  maxMemoryBytes?: number;
}

/** OpenSSH would read these characters as quotes or variables. */
const localPath = z.string().regex(/^[^\p{Cc}"\\$]+$/u, 'must be a path with no control character, ", \\ or $');

export const sshOptionsSchema = fields(
  {
    host: z.string().regex(/^[\w:][\w.:-]{0,252}$/, 'must be a host name or an IP address'),
    port: z.int().min(1).max(65_535).default(22),
    user: z.string().regex(/^\w[\w.@-]{0,63}$/, "must be an account's name"),
    identityFile: localPath,
    knownHostsFile: localPath,
    folder: z
      .string()
      .regex(/^[^\p{Cc}\p{Cs}]{1,150}$/u, 'must be a path of 1 to 150 characters, with no control character')
      .refine((path) => !path.startsWith('~'), "must not start with ~. A relative path starts at the account's home")
      .default('longwatch-workspaces'),
    maxMemoryBytes: z
      .int()
      .min(32 * MIB)
      .default(1024 * MIB),
  },
  'an object with host, user, identityFile and knownHostsFile',
);

export type ReadySsh = Required<SshOptions>;

/** The arguments of `ssh`, up to the remote command. It uses no config file, agent or key that the options do not name. */
export function sshArguments({ host, port, user, identityFile, knownHostsFile }: ReadySsh): string[] {
  const quoted = (path: string) => `"${path.replaceAll('%', '%%')}"`;
  const settings = {
    BatchMode: 'yes',
    StrictHostKeyChecking: 'yes',
    UserKnownHostsFile: quoted(knownHostsFile),
    GlobalKnownHostsFile: '/dev/null',
    UpdateHostKeys: 'no',
    IdentityFile: quoted(identityFile),
    IdentitiesOnly: 'yes',
    IdentityAgent: 'none',
    PreferredAuthentications: 'publickey',
    ConnectTimeout: 10,
    // So that `ssh` itself ends if the worker dies while the network is silent.
    ServerAliveInterval: 15,
    LogLevel: 'ERROR',
  };
  const options = Object.entries(settings).flatMap(([name, value]) => ['-o', `${name}=${value}`]);
  return ['-F', '/dev/null', '-T', ...options, '-p', String(port), '-l', user, '--', host];
}
