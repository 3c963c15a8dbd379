import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { createServer, type IncomingMessage, request, type ServerResponse } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type Duplex, pipeline } from 'node:stream';
import { connect as connectSecurely } from 'node:tls';
import type { AddressFilter, Route } from '../../core/network/address-filter.ts';
import { destinationOf, isListed, nameOf } from '../../core/network/addresses.ts';
import { proxyHeaders } from '../../core/network/proxies.ts';
import { messageOf, Problem } from '../../core/run/problem.ts';

const MOST_REFUSALS = 10;

export interface Proxy {
  socketPath: string;
  /** The hosts that were asked for in vain. */
  refused: Set<string>;
  close(): Promise<void>;
}

/** An HTTP proxy on a unix socket, for one command. It connects only to listed hosts, and looks up no other name. */
export async function startProxy(addressFilter: AddressFilter): Promise<Proxy> {
  const refused = new Set<string>();
  const sockets = new Set<Duplex>();
  const held = <Stream extends Duplex>(socket: Stream): Stream => {
    sockets.add(socket);
    return socket.on('error', () => {}).on('close', () => sockets.delete(socket));
  };

  async function admit(url: URL): Promise<Route> {
    const destination = destinationOf(url);
    try {
      if (!isListed(addressFilter.rules, destination)) {
        throw new Problem('address_refused', `${nameOf(destination)} is not listed under shell.hosts in dogged.yaml.`);
      }
      return await addressFilter.admit(url);
    } catch (error) {
      if (error instanceof Problem && refused.size < MOST_REFUSALS) refused.add(nameOf(destination));
      throw error;
    }
  }

  /** Connects to the host, or to the network's proxy where that lies between. */
  async function open(url: URL): Promise<{ socket: Socket; proxy?: URL }> {
    const { proxy, lookup } = await admit(url);
    const options = { ...destinationOf(proxy ?? url), lookup, allowHalfOpen: true };
    const servername = isIP(options.host) ? undefined : options.host;
    const socket = held(proxy?.protocol === 'https:' ? connectSecurely({ ...options, servername }) : connect(options));
    await once(socket, 'connect');
    return { socket, proxy };
  }

  const statusOf = (error: unknown): number => (error instanceof Problem ? 403 : 502);

  async function forward(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const url = new URL(incoming.url ?? '');
    const { socket, proxy } = await open(url);
    const { 'proxy-connection': _, ...given } = incoming.headers;
    const headers = { ...given, ...(proxy && proxyHeaders(proxy)), host: url.host, connection: 'close' };
    const path = (proxy ? url.origin : '') + url.pathname + url.search;
    const outgoing = request({ createConnection: () => socket, method: incoming.method, path, headers });
    pipeline(incoming, outgoing, () => {});
    const [answer] = (await once(outgoing, 'response')) as [IncomingMessage];
    pipeline(answer, response.writeHead(answer.statusCode ?? 502, answer.rawHeaders), () => socket.destroy());
  }

  async function tunnel({ url }: IncomingMessage, client: Duplex, head: Buffer): Promise<void> {
    const target = new URL(`https://${url}`);
    const { socket: upstream, proxy } = await open(target);
    if (proxy) {
      const path = nameOf(destinationOf(target));
      const headers = { host: path, ...proxyHeaders(proxy) };
      const asking = request({ createConnection: () => upstream, method: 'CONNECT', path, headers }).end();
      const [{ statusCode }, , early] = (await once(asking, 'connect')) as [IncomingMessage, Socket, Buffer];
      if (statusCode !== 200) throw new Error(`The network's proxy answered ${statusCode}.`);
      upstream.unshift(early);
    }
    client.write('HTTP/1.1 200 Connection established\r\n\r\n');
    upstream.write(head);
    pipeline(client, upstream, client, () => {});
  }

  const server = createServer({ requestTimeout: 0 }, (incoming, response) => {
    forward(incoming, response).catch((error) => response.writeHead(statusOf(error)).end(`${messageOf(error)}\n`));
  });
  server.maxConnections = 256;
  server.on('connection', held).on('connect', (incoming, client, head) => {
    tunnel(incoming, client, head).catch((error) => client.end(`HTTP/1.1 ${statusOf(error)} Not connected\r\n\r\n`));
  });

  // Not in the home, whose path may be longer than a socket's can be.
  const folder = await mkdtemp(join(tmpdir(), 'dogged-proxy-'));
  const socketPath = join(folder, 'socket');
  await once(server.listen(socketPath), 'listening');
  return {
    socketPath,
    refused,
    async close() {
      server.close();
      for (const socket of sockets) socket.destroy();
      await rm(folder, { recursive: true, force: true });
    },
  };
}
