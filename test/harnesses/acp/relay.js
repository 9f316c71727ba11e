// The process of a test's ACP agent. It passes its input and output to a loopback port, where the test runs the agent.
import { connect } from 'node:net';

const socket = connect(Number(process.argv[2]), '127.0.0.1').setNoDelay();
process.stdin.pipe(socket).pipe(process.stdout);
socket.on('error', () => {}).on('close', () => process.stdout.write('', () => process.exit(3)));
