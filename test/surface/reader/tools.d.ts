import type { Tool } from 'longwatch';

export const countDumps: Tool, diskUsage: Tool, refund: Tool, rotateLogs: Tool, sizeLogs: Tool;
