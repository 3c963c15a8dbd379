import { type DatabasePlace, locateDatabase } from './database.ts';
import { locateTemporal, type TemporalPlace } from './temporal/connect.ts';

/** Where a process finds its store and its Temporal, and so what it shares with others. */
export interface Topology {
  database: DatabasePlace;
  temporal: TemporalPlace;
  /** The credentials for both, which must be redacted. */
  secrets: (string | undefined)[];
}

type Roles = { api: boolean; worker: boolean };

export async function topologyOf(home: string, env: NodeJS.ProcessEnv, { api, worker }: Roles): Promise<Topology> {
  const database = locateDatabase(home, env, { shared: !(api && worker) });
  const temporal = await locateTemporal(env, { mayEmbed: api });
  const secrets = [
    // A short password is hidden only as part of the address.
    ...(database.kind === 'postgres' ? [database.url, ...database.passwords] : []),
    temporal.kind === 'external' ? temporal.options.apiKey : env.TEMPORAL_API_KEY,
  ];
  return { database, temporal, secrets };
}
