import type { Command } from 'commander';

export function addOrientationCommands(_program: Command): void {}
