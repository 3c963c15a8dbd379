import { readdirSync, readFileSync } from 'node:fs';
import { z } from 'zod';
import type { Feature } from '../../core/feature.ts';
import { type Uploads, uploadFolder } from '../../core/operations/uploads.ts';
import { ScriptedReply } from '../../core/run/script.ts';
import { parseYaml } from '../../core/workspace/documents.ts';
import { packaged } from '../../core/workspace/packaged.ts';

export * from './scripted-server.ts';

/** The demo agent's sample notes, and the script that it plays on them in place of a model. */
function demoFor(runId: string): { files: Uploads; script: ScriptedReply[] } {
  const read = (...path: string[]): string => readFileSync(packaged('prompts', 'demo', ...path), 'utf8');
  const files = readdirSync(packaged('prompts', 'demo', 'notes')).map((name) => ({
    path: `notes/${name}`,
    content: read('notes', name),
    encoding: 'utf8' as const,
  }));
  const script = read('script.yaml').replaceAll('$FOLDER', uploadFolder(runId));
  return { files, script: parseYaml(z.array(ScriptedReply), script, 'script.yaml') };
}

export const demo = { setup: () => ({ hooks: { defaultScript: demoFor } }) } satisfies Feature;
