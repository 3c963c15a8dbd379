// Compiles the source, builds the console and bundles the workflows, so that a start needs no bundler.
import { execFileSync } from 'node:child_process';
import { chmodSync, mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { isStale } from './freshness.mjs';

mkdirSync('dist', { recursive: true });
for (const name of readdirSync('dist')) {
  if (name !== 'console') rmSync(join('dist', name), { recursive: true });
}
execFileSync(resolve('node_modules/.bin/tsc'), { stdio: 'inherit' });
chmodSync('dist/cli/main.js', 0o755);

if (
  isStale('dist/console/index.html', ['console', 'src/client', 'src/core/run', 'src/features', 'package-lock.json'])
) {
  // Under a test runner NODE_ENV is "test", and would get React's development build.
  const env = { ...process.env, NODE_ENV: 'production' };
  execFileSync(resolve('node_modules/.bin/vite'), ['build', 'console', '--logLevel=warn'], { stdio: 'inherit', env });
}

// Written last, so that its presence means a whole build.
const workflowsPath = resolve('dist/workflows/index.js');
const { code } = await bundleWorkflowCode({
  workflowsPath,
  preloadModules: [workflowsPath],
  logger: new DefaultLogger('WARN'),
});
writeFileSync('dist/workflows.bundle.js', code);
