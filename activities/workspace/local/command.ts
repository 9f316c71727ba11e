import { randomUUID } from 'node:crypto';
import { readlinkSync } from 'node:fs';
import type { CommandResult } from '../../../core/workspace/environment.js';
import { ProcessGroup, type StopPolicy } from '../../kernel/processes/group.js';
import { listProcesses, type ProcessInfo } from '../../kernel/processes/table.js';
import { reasonOf } from '../file-errors.js';

/** A command's processes all inherit one socket as this descriptor. It identifies those that leave the process group. */
const MARKER_DESCRIPTOR = 9;

/** The pids of a command: its process group, every process that has its marker socket, and all their descendants. */
async function findCommandProcesses(leader: number): Promise<number[]> {
  const all = await listProcesses();
  const marker = markerOf(leader);
  const isMember = ({ pid, group }: ProcessInfo) => group === leader || (marker && markerOf(pid) === marker);
  const pids = new Set(all.filter(isMember).map(({ pid }) => pid));
  for (const member of pids) for (const { pid, parent } of all) if (parent === member) pids.add(pid);
  return [...pids];
}

function markerOf(pid: number): string | undefined {
  try {
    return /^socket:.*/.exec(readlinkSync(`/proc/${pid}/fd/${MARKER_DESCRIPTOR}`))?.[0];
  } catch {
    return undefined;
  }
}

/** How to start a program in a workspace, confined or not. */
export interface Launch {
  /** The sandbox's command line, which comes before the program and its arguments. */
  prefix: string[];
  /** How many processes the sandbox adds. */
  extraProcesses: number;
  cwd: string;
  env: Record<string, string>;
}

/**
 * Runs the command in $1, then prints the marker in $2 and the exit code. The end of the output cannot signal the end
 * of the command, because background processes keep the pipe open. The script then stays alive as the group's leader.
 * Its subshell kills the group when the worker dies. The usual watchdog cannot reach a group inside the sandbox.
 */
const LEADER = `exec ${MARKER_DESCRIPTOR}<&0 </dev/null 2>&1
  trap '' HUP INT TERM PIPE
  { read -r line <&${MARKER_DESCRIPTOR}; kill -s KILL 0; } &
  trap : HUP INT TERM PIPE
  if [ -x /bin/bash ]; then shell=/bin/bash; else shell=/bin/sh; fi
  "$shell" -c "$1"
  printf '%s%03d' "$2" "$?"
  wait`;
const LEADER_PROCESSES = 2;
const CODE_DIGITS = 3;
const STOP: StopPolicy = { signal: 'SIGKILL', graceSeconds: 5, findOthers: findCommandProcesses, hasOwnWatchdog: true };

/** A shell command, and whatever it leaves in the background. */
export class Command {
  readonly finished: Promise<CommandResult>;
  readonly #group: ProcessGroup;
  readonly #extraProcesses: number;
  #isEnded = false;

  constructor({ prefix, extraProcesses, cwd, env }: Launch, text: string, maxOutputBytes: number) {
    const marker = randomUUID();
    const [file, ...args] = [...prefix, '/bin/sh', '-c', LEADER, 'longwatch-shell', text, marker];
    this.#group = new ProcessGroup(file, args, { cwd, env }, STOP);
    const { child } = this.#group;
    const output = new OutputBuffer(maxOutputBytes, marker);
    this.#extraProcesses = extraProcesses + LEADER_PROCESSES;

    this.finished = new Promise((resolve) => {
      const read = (chunk: Buffer) => {
        const finish = output.add(chunk);
        if (finish) resolve(finish);
      };
      child.on('error', (error) => resolve({ output: `The shell did not start (${reasonOf(error)}).` }));
      child.on('exit', () => void this.end());
      child.on('close', () => resolve({ output: output.text() }));
      // When it is out of file descriptors, Node creates no pipes and only reports the error.
      for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe?.on('error', () => {});
      child.stdout?.on('data', read);
      child.stderr?.on('data', read);
    });
  }

  async hasBackground(): Promise<boolean> {
    const { pid } = this.#group.child;
    return !this.#isEnded && pid !== undefined && (await findCommandProcesses(pid)).length > this.#extraProcesses;
  }

  /** Ends the command, if it still runs, and all that it started. */
  end(): Promise<void> {
    this.#isEnded = true;
    return this.#group.stop();
  }
}

/** Collects output up to the end marker. Over the limit, it keeps the start and the end. */
class OutputBuffer {
  #head = Buffer.alloc(0);
  readonly #tail: Buffer[] = [];
  #tailBytes = 0;
  #total = 0;
  /** The last bytes read, which may be the start of the marker. */
  #pending = Buffer.alloc(0);
  #isOver = false;

  constructor(
    private readonly maxBytes: number,
    private readonly marker: string,
  ) {}

  add(chunk: Buffer): CommandResult | undefined {
    if (this.#isOver) return undefined;
    const bytes = Buffer.concat([this.#pending, chunk]);
    // A command that lists processes prints the marker too, but not with a code after it.
    const end = new RegExp(`${this.marker}(\\d{${CODE_DIGITS}})`).exec(bytes.toString('latin1'));
    const outputEnd = end?.index ?? Math.max(0, bytes.length - this.marker.length - CODE_DIGITS);
    this.#keep(bytes.subarray(0, outputEnd));
    this.#pending = end ? Buffer.alloc(0) : bytes.subarray(outputEnd);
    return end ? { output: this.text(), exitCode: Number(end[1]) } : undefined;
  }

  /** Returns the output, and ignores all later chunks. */
  text(): string {
    if (this.#isOver) return '';
    this.#isOver = true;
    this.#keep(this.#pending);
    const tail = Buffer.concat(this.#tail.splice(0));
    const cut = this.#total - this.maxBytes;
    if (cut <= 0) return Buffer.concat([this.#head, tail]).toString();
    const end = tail.subarray(tail.length - (this.maxBytes - this.#head.length));
    return `${this.#head.toString()}\n[${cut} bytes of output are left out: the limit is ${this.maxBytes}.]\n${end.toString()}`;
  }

  #keep(bytes: Buffer): void {
    const half = Math.ceil(this.maxBytes / 2);
    const room = Math.min(bytes.length, half - this.#head.length);
    this.#total += bytes.length;
    if (room > 0) this.#head = Buffer.concat([this.#head, bytes.subarray(0, room)]);
    if (room === bytes.length) return;
    this.#tail.push(bytes.subarray(room));
    this.#tailBytes += bytes.length - room;
    while (this.#tailBytes - (this.#tail[0]?.length ?? 0) >= half) this.#tailBytes -= this.#tail.shift()?.length ?? 0;
  }
}
