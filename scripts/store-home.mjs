// Stores a home of today's format, with a run parked at an approval, for test/system/upgrade.test.ts to open.
// Run it after a build, whenever a release has a new migration or changes a workflow. Keep the older ones.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import { createClient, startServer } from '../dist/index.js';

const root = mkdtempSync(join(tmpdir(), 'dogged-home-'));
const [home, workspace] = [join(root, 'home'), join(root, 'workspace')];
const { PATH, HOME } = process.env;
const env = { PATH, HOME, DOGGED_TOKEN: 'given-so-that-none-is-stored' };

const server = await startServer({ home, workspace, env, port: 0, temporalPort: 7419 });
const client = createClient(server);
const { id } = await client.call('runs.create', { goal: 'Turn my notes into a weekly report', agent: 'demo' });
for await (const { type } of client.follow(id)) if (type === 'approval.requested') break;
await server.close();

new Sqlite(join(home, 'temporal', 'temporal.db')).exec('pragma wal_checkpoint(truncate)').close();
const store = new Sqlite(join(home, 'dogged.db'));
const newestMigration = store.prepare('select max(name) from kysely_migration').pluck().get();
store.close();
const archive = `test/fixtures/homes/${newestMigration}.tar.gz`;
mkdirSync('test/fixtures/homes', { recursive: true });
const ofTheProcess = ['*.lock', '*.pid', '*.log'].map((pattern) => `--exclude=${pattern}`);
execFileSync('tar', ['-czf', archive, ...ofTheProcess, '-C', root, 'home', 'workspace']);
rmSync(root, { recursive: true });
console.log(`Stored ${archive}.`);
