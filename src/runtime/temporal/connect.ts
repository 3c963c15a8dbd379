import { Client, Connection } from '@temporalio/client';
import type { NativeConnectionOptions } from '@temporalio/worker';
import type { Logger } from 'pino';
import { messageOf, Problem } from '../../domain/problem.ts';
import { startEmbeddedTemporal } from './embedded.ts';

export interface Temporal {
  client: Client;
  /** For the worker's own connection. */
  connectionOptions: NativeConnectionOptions;
  namespace: string;
  taskQueue: string;
  uiUrl: string | undefined;
  close(): Promise<void>;
}

/** The Temporal at TEMPORAL_ADDRESS, or else an embedded one. */
export async function connectTemporal(options: {
  home: string;
  port: number;
  env: NodeJS.ProcessEnv;
  log: Logger;
  say: (message: string) => void;
}): Promise<Temporal> {
  const { env } = options;
  const embedded = env.TEMPORAL_ADDRESS ? undefined : await startEmbeddedTemporal(options);
  const address = embedded?.address ?? env.TEMPORAL_ADDRESS;
  const namespace = (!embedded && env.TEMPORAL_NAMESPACE) || 'default';
  const connection = await Connection.connect({ address }).catch(async (error) => {
    await embedded?.stop();
    throw new Problem('temporal_unreachable', `Temporal cannot be reached at ${address}: ${messageOf(error)}`);
  });
  return {
    client: new Client({ connection, namespace }),
    connectionOptions: { address },
    namespace,
    taskQueue: env.TEMPORAL_TASK_QUEUE || 'dogged',
    uiUrl: embedded?.uiUrl ?? env.TEMPORAL_UI_URL?.replace(/\/$/, ''),
    async close() {
      await connection.close();
      await embedded?.stop();
    },
  };
}
