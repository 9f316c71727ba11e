import { runCleanups } from './cleanup.js';
import { stopSharedServers } from './servers.js';

export const mochaHooks = { afterEach: runCleanups, afterAll: stopSharedServers };
