import { connect } from 'node:net';
import { join } from 'node:path';
import getPort, { clearLockedPorts } from 'get-port';
import { z } from 'zod';
import { readJson, writeJson } from './files.js';

export const LOOPBACK = '127.0.0.1';

const USUAL = { temporal: 7233, temporalUi: 8233, postgres: 5432 };
type PortName = keyof typeof USUAL;

const SavedPorts = z.record(z.string(), z.int().min(1).max(65_535));

/** Chooses each server's port: the one that this data folder had last time, else the usual one, else any. */
export class Ports {
  readonly #file: string;
  readonly #preferUsual: boolean;
  readonly #chosen: Record<string, number>;

  constructor(dataDir: string, preferUsual: boolean) {
    this.#file = join(dataDir, 'ports.json');
    this.#preferUsual = preferUsual;
    this.#chosen = readJson(this.#file, SavedPorts) ?? {};
    // get-port withholds a port for up to 30 s after handing it out, so a quick restart would get other ports.
    clearLockedPorts();
  }

  /** A second call gives another port, in case the first was taken before the server could bind it. */
  async choose(name: PortName): Promise<number> {
    const preferred = [this.#chosen[name] ?? [], this.#preferUsual ? USUAL[name] : []].flat();
    const port = await getPort({ port: preferred });
    this.#chosen[name] = port;
    return port;
  }

  save(): void {
    writeJson(this.#file, this.#chosen);
  }
}

export function anyFreePort(): Promise<number> {
  return getPort({ host: LOOPBACK });
}

export function accepts(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const socket = connect(port, LOOPBACK);
    socket.on('error', () => resolve(false));
    socket.on('connect', () => {
      socket.destroy();
      resolve(true);
    });
  });
}
