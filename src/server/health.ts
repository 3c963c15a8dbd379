import { once } from 'node:events';
import { createServer } from 'node:http';
import { assertPortFree } from './ports.ts';

/** A health endpoint for a worker, which has no API. Returns a function that stops it. */
export async function serveHealth(port: number, checkHealth: () => Promise<unknown>): Promise<() => void> {
  await assertPortFree('127.0.0.1', port, 'Choose another --health-port.');
  const server = createServer((_, response) => {
    checkHealth().then(
      () => response.end('ok\n'),
      () => response.writeHead(503).end('The store cannot be written to.\n'),
    );
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  return () => void server.close();
}
