// The public interface of a place where the shell's commands run. docs/guides/environments.md explains it.
import { z } from 'zod';
import { fn } from '../kernel/agents/config-fields.js';

/**
 * A place where the shell's commands run, such as another machine or a hosted sandbox. Each job that runs a command gets
 * an instance of it. Longwatch chooses the instance's `id`, of letters, digits and `_`, and records it before `create`.
 */
export interface Environment {
  /**
   * Says where the instances are, such as `'ssh://build@sandbox:22/work'`. It is stored, so it must hold no secret. An
   * instance is restored and destroyed only by an environment with the same name.
   */
  readonly name: string;
  /** Whether `suspend` can put an instance to rest for as long as a job waits, and `restore` can bring it back. */
  readonly suspendable: boolean;
  /** Whether an instance keeps its files by itself for as long as a job waits, with no worker and no `suspend`. */
  readonly durable: boolean;
  /** The memory that the environment lets all of an instance's processes use together, in bytes. @default no limit */
  readonly maxMemoryBytes?: number;
  /** Makes an instance whose workspace folder is empty. */
  create(id: string, signal: AbortSignal): Promise<EnvironmentInstance>;
  /**
   * Puts an instance to rest, once its processes have ended and its files are saved. It is called on the worker that
   * created or restored the instance. It is required if `suspendable` is true.
   * @default none
   */
  suspend?(id: string, signal: AbortSignal): Promise<void>;
  /**
   * Brings an instance back, on any worker. If its files are gone, it makes a new instance and awaits `refill` with it,
   * which writes the saved files. It is required if `suspendable` or `durable` is true.
   * @default none
   */
  restore?(
    id: string,
    signal: AbortSignal,
    refill: (empty: EnvironmentInstance) => Promise<void>,
  ): Promise<EnvironmentInstance>;
  /** Ends an instance's processes and deletes its files, on any worker. It must succeed if there is no such instance. */
  destroy(id: string, signal: AbortSignal): Promise<void>;
}

/**
 * One job's folder and processes. Calls may overlap. Paths are relative to the folder, and no link in one may be followed.
 * For a problem with one file, throw an error with Node's `code`, such as `EACCES`. After any other error, Longwatch
 * gives the instance up.
 */
export interface EnvironmentInstance {
  /**
   * Runs a command once, in the folder, with no input. It returns when the command's shell exits, and leaves background
   * processes running. If it cannot tell whether the command ran, it must throw, and never try again.
   */
  run(request: CommandRequest): Promise<CommandResult>;
  /** Ends the processes that finished commands have left, and spares running commands. Returns whether there were any. */
  stopBackground(): Promise<boolean>;
  /** Everything in the folder, at any depth and in any order. It may stop once it has more than `maxEntries`. */
  listFiles(maxEntries: number): Promise<EnvironmentEntry[]>;
  /** At most the first `maxBytes` of a file, or of a link's target. Undefined if there is no such path. */
  readFile(path: string, maxBytes: number): Promise<Uint8Array | undefined>;
  /** Creates a file, an empty folder or a link. The path does not exist yet, and its parent does. */
  writeFile(file: EnvironmentFile): Promise<void>;
  /** Removes a file, a link or an empty folder. It must succeed if there is no such path. */
  removeFile(path: string): Promise<void>;
}

export interface CommandRequest {
  /** Text for `bash -c`. */
  command: string;
  /** Variables to add to the environment's own, which must have none of the worker's. */
  env: Record<string, string>;
  /** After this long, the command and all that it started must be ended. */
  timeoutMs: number;
  /** The most output to return. Of a longer output, keep the start and the end, with a short note between them. */
  maxOutputBytes: number;
  /** When it aborts, end the command and all that it started, and return the output so far. */
  signal: AbortSignal;
}

export interface CommandResult {
  /** Standard output and standard error together. */
  output: string;
  /** The shell's exit code. @default none, for a command that was ended */
  exitCode?: number;
  /** The limit at which the command was ended. @default none */
  exceeded?: 'time' | 'memory';
}

export interface EnvironmentEntry {
  /** Relative to the folder, with `/` between names. */
  path: string;
  /** `other` is anything that cannot be saved, such as a socket. */
  kind: 'file' | 'folder' | 'link' | 'other';
  /** In bytes. For a link, the length of its target. */
  size: number;
  /** Whether the file's owner may run it. */
  executable: boolean;
  /** Any text that changes whenever the file does. It saves reading the file again. @default the file is always read */
  version?: string;
  /** Why the entry cannot be read, such as `'permission denied'`. What was saved of it is kept. @default none */
  problem?: string;
}

export interface EnvironmentFile {
  /** Relative to the folder, with `/` between names. */
  path: string;
  /** What to create. */
  kind: 'file' | 'folder' | 'link';
  /** For a link, its target. For a folder, nothing. */
  content: Uint8Array;
  /** Whether the file's owner may run it. */
  executable: boolean;
}

/** The name of the environment on the worker's own machine. */
export const LOCAL = 'local';

const optionalStep = (what: string) => fn(what).optional();

/** Other fields are allowed, because an environment may be an instance of a class. */
export const environmentSchema = z
  .object(
    {
      name: z
        .string()
        .regex(/^[^\p{Cc}\p{Cs}]{1,500}$/u, 'must be one line of 1 to 500 characters')
        .refine((name) => name !== LOCAL, `must not be '${LOCAL}', which is the worker's own machine`),
      suspendable: z.boolean(),
      durable: z.boolean(),
      maxMemoryBytes: z.int().positive().optional(),
      create: fn('makes an instance'),
      suspend: optionalStep('puts an instance to rest'),
      restore: optionalStep('brings an instance back'),
      destroy: fn('deletes an instance'),
    },
    'must be an environment, such as sshEnvironment({ … })',
  )
  .refine(({ suspendable, suspend }) => !suspendable || suspend, {
    path: ['suspend'],
    message: 'is required, because suspendable is true',
  })
  .refine(({ suspendable, durable, restore }) => !(suspendable || durable) || restore, {
    path: ['restore'],
    message: 'is required, because suspendable or durable is true',
  });

/** Whether an instance can outlast a job's wait. */
export function outlastsParks({ suspendable, durable }: Environment): boolean {
  return suspendable || durable;
}
