// Compiles the source and bundles the workflows, so that a start needs no bundler.
import { execFileSync } from 'node:child_process';
import { chmodSync, rmSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';

rmSync('dist', { recursive: true, force: true });
execFileSync(resolve('node_modules/.bin/tsc'), { stdio: 'inherit' });
chmodSync('dist/cli/main.js', 0o755);

const workflowsPath = resolve('dist/workflows/index.js');
const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('WARN') });
writeFileSync('dist/workflows.bundle.js', code);
