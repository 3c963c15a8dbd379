import { findTemporal } from '../../dist/server/temporal/binary.js';
import { hasPostgres, startPostgres } from './postgres.js';

/** Installs Temporal once, where it is missing, before the suites start servers side by side. */
export default async function setUp() {
  process.env.TEST_TEMPORAL = await findTemporal(process.env, console.log);
  if (process.env.TEST_DATABASE !== 'postgres') return;
  if (!hasPostgres) throw new Error('TEST_DATABASE=postgres needs the PostgreSQL server programs.');
  const postgres = await startPostgres();
  process.env.TEST_POSTGRES = postgres.url;
  globalThis.stopPostgres = postgres.stop;
}
