import {
  type Client,
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
  type WorkflowOptions,
} from '@temporalio/client';
import type { NativeConnectionOptions } from '@temporalio/worker';
import { messageOf, Problem } from '../run/problem.ts';

export type Endpoint = Pick<NativeConnectionOptions, 'address' | 'tls' | 'apiKey' | 'metadata' | 'proxy'>;

export interface Temporal {
  client: Client;
  /** For the worker's own connection. */
  connectionOptions: Endpoint;
  namespace: string;
  taskQueue: string;
  uiUrl: string | undefined;
  close(): Promise<void>;
}

const PATIENCE_MS = 5000;
/** A circuit breaker: after a timeout, requests fail at once for this long rather than each waiting in turn. */
const FAIL_FAST_MS = 1000;

const silentAt = new WeakMap<Client, number>();

export const GRPC = { invalidArgument: 3, deadlineExceeded: 4, notFound: 5 };

/** The gRPC error in or behind an error of the SDK, if it has the given status. */
export function grpcError(error: unknown, code: number): { details: string } | undefined {
  return [error, (error as Error).cause].filter(isGrpcServiceError).find((each) => Number(each.code) === code);
}

/** Calls Temporal with a deadline. Any error but a `Problem` is reported as `temporal_unreachable`. */
export async function ask<Result>(client: Client, work: () => Promise<Result>, ms = PATIENCE_MS): Promise<Result> {
  const unreachable = (cause: string): Problem =>
    new Problem('temporal_unreachable', `Temporal did not answer: ${cause}`, { status: 503 });
  if (performance.now() - (silentAt.get(client) ?? -Infinity) < FAIL_FAST_MS)
    throw unreachable('it has fallen silent.');
  try {
    return await client.withDeadline(Date.now() + ms, work);
  } catch (error) {
    if (error instanceof Problem) throw error;
    if (grpcError(error, GRPC.deadlineExceeded)) silentAt.set(client, performance.now());
    throw unreachable(messageOf(error));
  }
}

/** Starts a background workflow, unless it has been started already. */
export async function startOnce(
  { client, taskQueue }: Temporal,
  workflow: string,
  input: unknown,
  options: Pick<WorkflowOptions, 'workflowId' | 'workflowIdReusePolicy' | 'staticSummary'>,
): Promise<void> {
  await ask(client, () =>
    client.workflow
      .start(workflow, { ...options, taskQueue, args: [input], workflowTaskTimeout: '5s' })
      .catch((error) => {
        if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      }),
  );
}
