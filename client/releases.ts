import type { Bind } from './backend.js';

export interface ReleaseClient {}

export function releaseClient(_bind: Bind): ReleaseClient {
  return {};
}
