import type { z } from 'zod';
import type { Caller } from '../base/backend.js';
import type { Site } from './site.js';

export interface RouteRequest {
  param(name: string): string;
  query: Record<string, string>;
  /** Not yet checked: each operation checks its own input, for the library's callers too. */
  body: unknown;
  tokenId: string;
  site: Site;
  /** Where the caller's browser finds the console. */
  base: string;
}

export interface Contract {
  method: 'get' | 'post' | 'put' | 'patch' | 'delete';
  path: string;
  summary: string;
  query?: z.ZodObject;
  body?: z.ZodType;
  bodyIsOptional?: true;
  response: z.ZodType;
  status?: 201 | 202;
  /** Whether a `pending` outcome is served as a 202. */
  mayBePending?: true;
}

/** One table serves both the router and the OpenAPI document. */
export interface Route extends Contract {
  handle(caller: Caller, request: RouteRequest): Promise<object>;
}
