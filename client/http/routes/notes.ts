import type { Route } from './route.js';

export const NOTE_ROUTES: Route[] = [];
