import type { Metadata, RunSetup } from '../../core/run/run.ts';
import { fingerprintOf } from '../../core/workspace/fingerprints.ts';

/** The metadata keys that Dogged sets itself. They say how a run was started, and not whom it serves. */
export const OWN_METADATA_KEYS = ['scheduleId', 'scheduledAt'];

/** The audience of a memory that any run in its scope may be given. */
export const EVERYONE = 'everyone';
export const NOBODY = 'nobody';

/** Whom a run serves, within its scope. A service is one user, and tells its customers apart by metadata. */
export type Served = Pick<RunSetup, 'user' | 'metadata'>;

export function givenMetadata(metadata: Metadata): Metadata {
  return Object.fromEntries(Object.entries(metadata).filter(([name]) => !OWN_METADATA_KEYS.includes(name)));
}

/**
 * Identifies the runs that may automatically be shown memories from a run's goal and messages: those with the same user
 * and metadata. It is a hash, because models read memories but must not see metadata.
 */
export function audienceOf({ user, metadata }: Served): string {
  return `runs-${fingerprintOf([user, givenMetadata(metadata)])}`;
}
