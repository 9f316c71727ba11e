import type { Tool } from 'longwatch';

export const countDumps: Tool, diskUsage: Tool, rotateLogs: Tool, sizeLogs: Tool;
