import type { Command } from 'commander';
import { LINK_SECONDS } from '../../../core/kernel/access/sessions.js';
import { Api } from '../base/api.js';
import { addCommand } from '../base/flags.js';
import { report, printErr, type Flags } from '../base/output.js';

export function addConsoleCommand(program: Command): void {
  addCommand(program, 'console', 'print a link that signs you in to the console').action(async (flags: Flags) => {
    const link = await new Api(flags).post('/session/links');
    report(flags, link, link.url);
    if (!flags.json) printErr(`It signs you in once, within ${LINK_SECONDS / 60} minutes.`);
  });
}
