import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { messageOf, Problem } from '../../core/run/problem.ts';
import { oneLine } from '../../core/run/text.ts';
import type { Endpoint, Temporal } from '../../core/temporal/client.ts';
import { type EmbeddingOptions, LOOPBACK, startEmbeddedTemporal } from './embedded.ts';
import { clientOptions, withProxy } from './route.ts';

const CONNECT_PATIENCE_MS = 10_000;

/** `neighbour` is the Temporal server that another Dogged process on this machine embeds. */
export type TemporalPlace =
  { kind: 'embedded' | 'neighbour' } | { kind: 'external'; namespace: string | undefined; options: Endpoint };

/** A profile that the Temporal CLI keeps for other work counts only where the environment points to it. */
export async function locateTemporal(
  env: NodeJS.ProcessEnv,
  { mayEmbed }: { mayEmbed: boolean },
): Promise<TemporalPlace> {
  const disableFile = !env.TEMPORAL_PROFILE && !env.TEMPORAL_CONFIG_FILE;
  if (disableFile && !env.TEMPORAL_ADDRESS) return { kind: mayEmbed ? 'embedded' : 'neighbour' };

  const { loadClientConnectConfig } = await import('@temporalio/envconfig');
  // Compose files and templates pass on empty variables for unset ones, and an empty API key would turn TLS on.
  const overrideEnvVars = Object.fromEntries(Object.entries(env).filter((pair): pair is [string, string] => !!pair[1]));
  try {
    const { namespace, connectionOptions } = loadClientConnectConfig({ overrideEnvVars, disableFile });
    if (!connectionOptions.address) throw new Error('it has no address');
    return { kind: 'external', namespace, options: connectionOptions };
  } catch (error) {
    // A parser's message goes on to quote the file, which may hold a key.
    const [cause] = messageOf(error).split('\n');
    throw new Problem('bad_temporal_config', `Temporal's configuration cannot be used: ${cause}.`);
  }
}

async function openConnection(options: Endpoint, namespace: string, hint?: string): Promise<Connection> {
  let connection: Connection | undefined;
  try {
    connection = await Connection.connect({ ...clientOptions(options), connectTimeout: CONNECT_PATIENCE_MS });
    const { workflowService } = connection;
    await connection.withDeadline(Date.now() + CONNECT_PATIENCE_MS, () =>
      workflowService.describeNamespace({ namespace }),
    );
    return connection;
  } catch (error) {
    await connection?.close();
    const cause = oneLine(messageOf(error)).replace(/\.$/, '');
    throw new Problem('temporal_unreachable', `Temporal at ${options.address} cannot be used: ${cause}.`, { hint });
  }
}

/** The process that embeds Temporal may have been started at the same moment as this one. */
async function awaitNeighbour(options: Endpoint): Promise<Connection> {
  const hint = 'Set TEMPORAL_ADDRESS, or start `dogged serve --no-worker` with the same --temporal-port.';
  for (const deadline = performance.now() + 1.5 * CONNECT_PATIENCE_MS; ; await sleep(200)) {
    try {
      return await openConnection(options, 'default', hint);
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
  }
}

export async function connectTemporal(
  place: TemporalPlace,
  storeId: string,
  options: EmbeddingOptions,
): Promise<Temporal> {
  const { env, port } = options;
  const embedded = place.kind === 'embedded' ? await startEmbeddedTemporal(options) : undefined;
  const external = place.kind === 'external' ? place : undefined;
  const connectionOptions = external ? withProxy(external.options, env) : { address: `${LOOPBACK}:${port}` };
  const namespace = external?.namespace ?? 'default';
  const opening =
    place.kind === 'neighbour' ? awaitNeighbour(connectionOptions) : openConnection(connectionOptions, namespace);
  const connection = await opening.catch(async (error) => {
    await embedded?.stop();
    throw error;
  });
  return {
    client: new Client({ connection, namespace }),
    connectionOptions,
    namespace,
    // Named after the store, so that a worker is never handed a run that its own store does not have.
    taskQueue: env.TEMPORAL_TASK_QUEUE || `dogged-${storeId}`,
    uiUrl: embedded?.uiUrl ?? (env.TEMPORAL_UI_URL?.replace(/\/$/, '') || undefined),
    async close() {
      await connection.close();
      await embedded?.stop();
    },
  };
}
