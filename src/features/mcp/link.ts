import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../core/run/problem.ts';
import type { Session } from './session.ts';
import type { Address } from './settings.ts';

/** Not every server says when its tools change, so an older list is fetched again before it is relied on. */
const LIST_LIFETIME_MS = 10_000;

/** How long `tryReady` waits, from the start of a connection attempt. Shorter if the server was down last time. */
const PATIENCE_MS = { usual: 10_000, afterFailure: 1000 };

export type LinkState = { state: 'starting' | 'ready'; error: null } | { state: 'down'; error: string };

interface LinkOptions {
  address(): Address;
  timeout: number;
  onTools(definitions: unknown[], session: Session): void;
  onDown(error: string): void;
}

/** Keeps a session with one server, through its failures and restarts. */
export function createLink({ address, timeout, onTools, onDown }: LinkOptions) {
  const unclosed = new Set<Session>();
  let current: Session | undefined;
  let updating: Promise<Session> | undefined;
  let failure: { error: string; retryAt: number } | undefined;
  let patience: Promise<void> | undefined;
  let listedAt = 0;
  let closed = false;

  /** Makes the next `ready` list the tools again, unless they were listed after `since`. */
  function invalidate(since = Infinity): void {
    if (listedAt <= since) listedAt = 0;
  }

  /** Makes the next `ready` reconnect. */
  function drop(session: Session): void {
    if (current === session) current = undefined;
    session.retire();
  }

  async function list(session: Session): Promise<Session> {
    // Set first, so that a change announced during the listing is not lost.
    listedAt = Date.now();
    onTools(await session.listTools(), session);
    return session;
  }

  async function connect(): Promise<Session> {
    const { createSession } = await import('./session.ts');
    if (closed) throw new Error('Dogged is stopping.');
    const session = createSession({
      address: address(),
      timeout,
      onToolsChanged: () => invalidate(),
      onClose() {
        unclosed.delete(session);
        drop(session);
      },
    });
    unclosed.add(session);
    try {
      await session.open();
      current = await list(session);
      return session;
    } catch (error) {
      void session.close().then(() => unclosed.delete(session));
      throw error;
    }
  }

  async function update(): Promise<Session> {
    const began = performance.now();
    const known = current;
    try {
      const alive = known && (await list(known).catch(() => drop(known)));
      const session = alive || (await connect());
      failure = undefined;
      return session;
    } catch (thrown) {
      const error = messageOf(thrown);
      if (!closed && error !== failure?.error) onDown(error);
      // Backs off for as long as the attempt took, so a hung server is tried rarely and a fast failure at once.
      failure = { error, retryAt: 2 * performance.now() - began };
      throw thrown;
    }
  }

  /** A session whose tool list is fresh. Connects if necessary, and rejects if that fails. */
  async function ready(): Promise<Session> {
    if (updating) return updating;
    // A server that handles one request at a time would seem to hang, so a busy one keeps its stale list.
    const trusted = Math.abs(Date.now() - listedAt) < LIST_LIFETIME_MS || (listedAt > 0 && current?.isBusy());
    if (current && trusted) return current;
    if (failure && performance.now() < failure.retryAt) throw new Error(failure.error);
    patience = sleep(failure ? PATIENCE_MS.afterFailure : PATIENCE_MS.usual, undefined, { ref: false });
    updating = update().finally(() => (updating = undefined));
    return updating;
  }

  return {
    ready,
    invalidate,
    drop,

    status(): LinkState {
      if (failure) return { state: 'down', error: failure.error };
      return { state: current && !updating ? 'ready' : 'starting', error: null };
    },

    /** Like `ready`, but never rejects and waits only briefly. For callers that can do without the server. */
    async tryReady(): Promise<void> {
      const attempt = ready().catch(() => {});
      await Promise.race([attempt, patience]);
    },

    async close(): Promise<void> {
      closed = true;
      await Promise.all([...unclosed].map((session) => session.close()));
    },
  };
}
