import type { Route } from './route.js';

export const RELEASE_ROUTES: Route[] = [];
