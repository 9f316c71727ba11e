import type { Command } from 'commander';

export function addNotificationCommands(_program: Command): void {}
