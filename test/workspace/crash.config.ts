// For a worker that gets killed. The prompt lists each turn's calls.
import { defineConfig, sshEnvironment } from 'longwatch';
import { scriptedModel } from 'longwatch/testing';

const model = scriptedModel(({ turn, messages }) => {
  const calls = JSON.parse(messages[0].text)[turn - 1];
  return calls ? { calls } : messages.at(-1).text;
});

const environment = process.env.SSH_OPTIONS ? sshEnvironment(JSON.parse(process.env.SSH_OPTIONS)) : undefined;

export default defineConfig({
  name: process.env.INSTALLATION,
  heartbeatTimeout: '2s',
  agents: { desk: { model, instructions: 'Make the calls.', workspace: { shell: { approval: false, environment } } } },
});
