// A network's proxy, on loopback. It wants a password, and it alone knows where the names in `ports` lead.
import { once } from 'node:events';
import { createServer, request } from 'node:http';
import { connect } from 'node:net';
import { pipeline } from 'node:stream';
import { TLSSocket } from 'node:tls';

export const PROXY_PASSWORD = 'pr@xy/password-0123';
const LOGIN = `Basic ${btoa(`ada:${PROXY_PASSWORD}`)}`;

/** With a `key` and a `cert`, a tunnel to port 443 is answered in TLS on behalf of the plain server behind it. */
export async function startProxy({ key, cert } = {}) {
  const ports = {};
  /** Each request's method and host, such as "CONNECT model.test:443". */
  const asked = [];
  function route({ method, headers }, { hostname, host }) {
    asked.push(`${method} ${host}`);
    if (headers['proxy-authorization'] !== LOGIN) return { refusal: 407 };
    return ports[hostname] ? { port: ports[hostname] } : { refusal: 403 };
  }

  const server = createServer((incoming, response) => {
    const url = new URL(incoming.url);
    const { refusal, port } = route(incoming, url);
    if (refusal) return response.writeHead(refusal).end();
    const { 'proxy-authorization': _, ...headers } = incoming.headers;
    const options = { host: '127.0.0.1', port, method: incoming.method, path: url.pathname + url.search, headers };
    const outgoing = request(options, (answer) =>
      pipeline(answer, response.writeHead(answer.statusCode, answer.headers), () => {}),
    );
    pipeline(incoming, outgoing, () => {});
  });
  server.on('connect', (incoming, client) => {
    const { refusal, port } = route(incoming, new URL(`tcp://${incoming.url}`));
    client.on('error', () => {}).unref();
    if (refusal) return client.end(`HTTP/1.1 ${refusal} Refused\r\n\r\n`);
    client.write('HTTP/1.1 200 OK\r\n\r\n');
    const near = incoming.url.endsWith(':443') ? new TLSSocket(client, { isServer: true, key, cert }) : client;
    pipeline(near, connect(port, '127.0.0.1').unref(), near, () => {});
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const host = `127.0.0.1:${server.address().port}`;
  return {
    ports,
    asked,
    host,
    url: `http://ada:${encodeURIComponent(PROXY_PASSWORD)}@${host}`,
    stop() {
      server.closeAllConnections();
      server.close();
    },
  };
}
