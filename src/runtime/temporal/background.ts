import {
  type Client,
  isGrpcServiceError,
  WorkflowExecutionAlreadyStartedError,
  type WorkflowOptions,
} from '@temporalio/client';
import { ulid } from 'ulid';
import { messageOf, Problem } from '../../domain/problem.ts';
import type { Background } from '../../operations/background.ts';
import type { Temporal } from './connect.ts';

const PATIENCE_MS = 5000;
/** After a deadline has passed, Temporal is not asked for this long, so that a queue of requests fails together. */
const RESPITE_MS = 1000;

const silentAt = new WeakMap<Client, number>();

export const GRPC = { invalidArgument: 3, deadlineExceeded: 4, notFound: 5 };

/** The gRPC error in or behind an error of the SDK, if it has the given status. */
export function grpcError(error: unknown, code: number): { details: string } | undefined {
  return [error, (error as Error).cause].filter(isGrpcServiceError).find((each) => Number(each.code) === code);
}

/** Asks Temporal within a deadline. Any failure that `work` has not explained is Temporal's. */
export async function ask<Result>(client: Client, work: () => Promise<Result>, ms = PATIENCE_MS): Promise<Result> {
  const unreachable = (cause: string): Problem =>
    new Problem('temporal_unreachable', `Temporal did not answer: ${cause}`, { status: 503 });
  if (performance.now() - (silentAt.get(client) ?? -Infinity) < RESPITE_MS) throw unreachable('it has fallen silent.');
  try {
    return await client.withDeadline(Date.now() + ms, work);
  } catch (error) {
    if (error instanceof Problem) throw error;
    if (grpcError(error, GRPC.deadlineExceeded)) silentAt.set(client, performance.now());
    throw unreachable(messageOf(error));
  }
}

/** Does nothing where the workflow has been started already. */
export async function startOnce(
  { client, taskQueue }: Temporal,
  workflow: string,
  input: unknown,
  options: Pick<WorkflowOptions, 'workflowId' | 'workflowIdReusePolicy'>,
): Promise<void> {
  await ask(client, () =>
    client.workflow.start(workflow, { ...options, taskQueue, args: [input] }).catch((error) => {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    }),
  );
}

export function createBackground(temporal: Temporal): Background {
  const { client, namespace } = temporal;
  const erase = (workflowId: string, runId?: string): Promise<unknown> =>
    ask(client, () =>
      client.workflowService
        .deleteWorkflowExecution({ namespace, workflowExecution: { workflowId, runId } })
        .catch((error) => grpcError(error, GRPC.notFound) ?? Promise.reject(error)),
    );

  return {
    actOnMany: (action) => startOnce(temporal, 'actOnMany', action, { workflowId: `bulk_${ulid().toLowerCase()}` }),
    restoreFiles: (runId, seq) => startOnce(temporal, 'restoreFiles', runId, { workflowId: `${runId}-restore-${seq}` }),
    async eraseWorkflows(id) {
      // Temporal's lists lag behind, so the latest execution may not be on one yet.
      await erase(id);
      const executions = await ask(client, async () => {
        const found = [];
        for await (const each of client.workflow.list({ query: `WorkflowId STARTS_WITH '${id}'` })) found.push(each);
        return found;
      });
      for (const { workflowId, runId } of executions) await erase(workflowId, runId);
    },
  };
}
