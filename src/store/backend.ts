import type { Feed } from './feed.ts';
import type { Locks } from './locks.ts';
import type { Database } from './schema.ts';

/** All that differs between databases. The queries are the same for each. */
export interface Backend {
  db: Database;
  feed: Feed;
  locks: Locks;
  close(): Promise<void>;
}
