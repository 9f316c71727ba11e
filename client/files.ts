import type { Bind } from './backend.js';

export type FileClient = object;

export function fileClient(_bind: Bind): FileClient {
  return {};
}
