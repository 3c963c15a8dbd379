// The first process in a sandbox that may reach listed hosts. It is mounted there alone, so it imports only Node.js.
// The sandbox has no network but its own loopback, from which this carries connections to the proxy's socket.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { request } from 'node:http';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';

const [socketPath = '', forwarded = '', file = '', ...args] = process.argv.slice(2);

async function listen(port: number, serve: (client: Socket) => void): Promise<number> {
  const server = createServer({ allowHalfOpen: true }, (client) => serve(client.on('error', () => {})));
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

function join(client: Socket, upstream: Socket): void {
  pipeline(client, upstream, client, () => {});
}

/** A listed port of the machine's loopback is the same port here, so programs that know no proxy reach it too. */
function tunnel(authority: string, client: Socket): void {
  request({ socketPath, method: 'CONNECT', path: authority })
    .on('connect', ({ statusCode }, upstream, head) => {
      if (statusCode !== 200) return void client.destroy();
      client.write(head);
      join(client, upstream);
    })
    .on('error', () => client.destroy())
    .end();
}

const listed = forwarded.split(',').filter(Boolean);
await Promise.allSettled(listed.map((to) => listen(Number(to.split(':').at(-1)), (client) => tunnel(to, client))));
const port = await listen(0, (client) => join(client, connect({ path: socketPath, allowHalfOpen: true })));

const names = ['http_proxy', 'https_proxy', 'HTTP_PROXY', 'HTTPS_PROXY'];
const proxies = Object.fromEntries(names.map((name) => [name, `http://127.0.0.1:${port}`]));
// The command may take a moment to end after a request to stop, and the sandbox lasts only as long as this does.
process.on('SIGTERM', () => {});
const [code] = await once(spawn(file, args, { stdio: 'inherit', env: { ...process.env, ...proxies } }), 'exit');
process.exit(code ?? 143);
