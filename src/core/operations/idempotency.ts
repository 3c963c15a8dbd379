// What makes a request with an idempotency key take effect once, however often it is sent.
import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import { decodeTime, ulid } from 'ulid';
import type { Idempotency } from '../journal/commit.ts';
import type { Receipt } from '../journal/receipts.ts';
import { canonicalJson, parseJson, stringifyJson } from '../run/json.ts';
import { conflict, Problem } from '../run/problem.ts';
import { hashOf } from '../workspace/hashes.ts';
import type { Operation, OperationContext } from './operation.ts';

const CIPHER = 'aes-256-gcm';
const IV_BYTES = 12;
const TAG_BYTES = 16;

/** Idempotency keys are per user. */
export function idempotencyOf({ idempotencyKey, caller }: OperationContext, request: object): Idempotency | undefined {
  if (idempotencyKey === undefined) return undefined;
  return {
    key: hashOf(JSON.stringify([caller.user, idempotencyKey])),
    requestHash: hashOf(canonicalJson(request)),
  };
}

export function keyMismatch(): Problem {
  return new Problem('idempotency_mismatch', 'This Idempotency-Key was already used with another request.', {
    status: 422,
  });
}

/** The ULID for whatever a request creates. Retries with the same idempotency key get the same id. */
export function requestIdOf({ receipt }: OperationContext): string {
  return receipt?.id ?? ulid();
}

/** The time of the first attempt. */
export function requestTimeOf(context: OperationContext): string {
  return new Date(decodeTime(requestIdOf(context))).toISOString();
}

function derive({ salt }: Receipt, ...from: unknown[]): Buffer {
  return createHmac('sha256', salt).update(JSON.stringify(from)).digest();
}

/**
 * 32 bytes for a secret that a request creates. Retries with the same idempotency key get the same bytes, so the secret
 * can be shown again without being stored. They depend on the caller's token, which the store does not hold.
 */
export function requestSecretOf({ receipt, idempotencyKey, credential }: OperationContext): Buffer {
  return receipt && credential ? derive(receipt, 'secret', idempotencyKey, credential) : randomBytes(32);
}

/** A response may hold text that is later deleted, so it is encrypted with the idempotency key, which is not stored. */
function seal(output: unknown, secret: Buffer): string {
  const iv = randomBytes(IV_BYTES);
  const cipher = createCipheriv(CIPHER, secret, iv);
  const body = Buffer.concat([cipher.update(stringifyJson(output)), cipher.final()]);
  return Buffer.concat([iv, cipher.getAuthTag(), body]).toString('base64');
}

function unseal(answer: string, secret: Buffer): unknown {
  const bytes = Buffer.from(answer, 'base64');
  const decipher = createDecipheriv(CIPHER, secret, bytes.subarray(0, IV_BYTES));
  decipher.setAuthTag(bytes.subarray(IV_BYTES, IV_BYTES + TAG_BYTES));
  return parseJson(Buffer.concat([decipher.update(bytes.subarray(IV_BYTES + TAG_BYTES)), decipher.final()]).toString());
}

/** The run that a request concerns: the run in its response, else the run in its path, else the calling run. */
function runBehind(
  { route }: Operation,
  input: object,
  output: unknown,
  { caller }: OperationContext,
): string | undefined {
  const { id, rootId, runId } = output as Partial<Record<string, string>>;
  const inPath = route.includes(' /v1/runs/:id/') ? (input as { id: string }).id : undefined;
  return (rootId ? id : runId) ?? inPath ?? caller.agent?.runId;
}

/**
 * Runs an operation's handler at most once per idempotency key. The receipt is stored first and supplies the id of
 * whatever is created, so after a crash at any point the operation can look up whether it was created.
 */
export async function handleOnce(
  operation: Operation,
  input: Record<string, unknown>,
  outer: OperationContext,
): Promise<unknown> {
  const { store, caller, idempotencyKey } = outer;
  const once = operation.effect === 'read' ? undefined : idempotencyOf(outer, [operation.name, input]);
  if (!once) return operation.handler(input, outer);

  return store.locks.hold(`request ${once.key}`, async () => {
    const earlier = await store.receipts.find(once.key);
    if (earlier && earlier.requestHash !== once.requestHash) throw keyMismatch();
    const receipt = earlier ?? { ...once, id: ulid(), salt: randomBytes(16).toString('hex'), answer: null };
    const context = { ...outer, receipt };
    const sealedBy = derive(receipt, 'answer', idempotencyKey);
    if (receipt.answer) return unseal(receipt.answer, sealedBy);

    if (!earlier) await store.receipts.open(receipt, caller.user);
    const recalled = earlier && (await operation.recall?.(input, context));
    if (receipt.answer !== null) return recalled ?? Promise.reject(alreadyDone());

    try {
      const output = recalled ?? (await operation.handler(input, context));
      const answer = operation.recall ? '' : seal(output, sealedBy);
      await store.receipts.settle(once.key, answer, runBehind(operation, input, output, context));
      return output;
    } catch (error) {
      // A refused request has made nothing, so its key is free for the corrected one.
      if (error instanceof Problem && error.status < 500) await store.receipts.remove(once.key);
      throw error;
    }
  });
}

export function alreadyDone(): Problem {
  const message = 'The request with this Idempotency-Key was carried out, and what it made can no longer be shown.';
  return conflict('already_done', message, { hint: 'To make another, send a new key.' });
}
