import type { Route } from './route.js';

export const ORIENTATION_ROUTES: Route[] = [];
