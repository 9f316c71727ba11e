import type { Route } from './route.js';

export const NOTIFICATION_ROUTES: Route[] = [];
