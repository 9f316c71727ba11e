import type { Bind } from './backend.js';

export interface OrientationClient {}

export function orientationClient(_bind: Bind): OrientationClient {
  return {};
}
