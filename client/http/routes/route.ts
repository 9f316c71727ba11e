import type { z } from 'zod';
import type { Caller } from '../../backend.js';

interface Request {
  param(name: string): string;
  query: Record<string, string>;
  /** Not yet checked: each operation checks its own input, for the library's callers too. */
  body: unknown;
}

/** One table serves both the router and the OpenAPI document. */
export interface Route {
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
  handle(caller: Caller, request: Request): Promise<object>;
}
