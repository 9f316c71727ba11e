import type { Command } from 'commander';

export function addCaseCommands(_program: Command): void {}
