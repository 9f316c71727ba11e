import type { z } from 'zod';
import type { Caller } from '../base/backend.js';
import type { Site } from './site.js';

export interface RouteRequest {
  param(name: string): string;
  query: Record<string, string>;
  /** Not validated yet. Each operation validates its own input, because the library calls it too. */
  body: unknown;
  tokenId: string;
  site: Site;
  /** The console's base URL, as the caller's browser sees it. */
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

/** The router, the OpenAPI document and the typed HTTP client are all made from these. */
export interface Route extends Contract {
  handle(caller: Caller, request: RouteRequest): Promise<object>;
}
