import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { afterAll } from '@jest/globals';

/** An HTTP server on loopback for a whole test file. It records each request, and answers by `routes[path]`. */
export async function useReceiver(routes = {}) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const { pathname: path } = new URL(request.url, 'http://localhost');
    const seen = { path, url: request.url, headers: request.headers, body: await text(request).catch(() => '') };
    requests.push(seen);
    if (routes[path]) routes[path](response, seen);
    else response.end();
  });
  afterAll(() => {
    server.closeAllConnections();
    server.close();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address();
  const host = `127.0.0.1:${port}`;
  return {
    port,
    host,
    url: `http://${host}`,
    routes,
    requests,
    at: (path) => requests.filter((seen) => seen.path === path),
  };
}
