import { once } from 'node:events';
import { createServer } from 'node:net';
import { codeOf, messageOf, Problem } from '../core/run/problem.ts';

export async function assertPortFree(host: string, port: number, advice: string): Promise<void> {
  const probe = createServer().listen(port, host);
  await once(probe, 'listening').catch((error) => {
    const cause =
      codeOf(error) === 'EADDRINUSE'
        ? `Port ${port} is already in use.`
        : `Cannot listen on ${host}:${port}: ${messageOf(error)}.`;
    throw new Problem('port_unavailable', `${cause} ${advice}`);
  });
  await once(probe.close(), 'close');
}
