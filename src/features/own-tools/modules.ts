import { existsSync } from 'node:fs';
import * as zod from 'zod';
import { messageOf } from '../../core/run/problem.ts';
import { oneLine } from '../../core/run/text.ts';
import { packaged } from '../../core/workspace/packaged.ts';
import type { ToolDefinition } from './define.ts';

function isDefinition(value: unknown): value is ToolDefinition {
  return typeof value === 'object' && value !== null && 'run' in value;
}

/** The tools that a TypeScript or JavaScript file exports, one by one or in arrays. */
export async function loadToolModule(path: string): Promise<ToolDefinition[]> {
  if (!existsSync(path)) throw new Error('there is no such file, and dogged.yaml lists it under toolModules.');
  const { createJiti } = await import('jiti');
  // A file in the home has no node_modules beside it, so these two come from the running server. There is no cache on
  // disk, since whoever could write to it could choose the code.
  const provided = { alias: { dogged: packaged('dist', 'index.js') }, virtualModules: { zod, 'zod/v4': zod } };
  const exported = await createJiti(path, { ...provided, fsCache: false })
    .import<Record<string, unknown>>(path)
    .catch((error) => {
      throw new Error(oneLine(messageOf(error), 1000));
    });
  const tools = new Set(Object.values(exported).flat().filter(isDefinition));
  if (tools.size === 0) throw new Error('it exports no tool. Export what defineTool returns.');
  return [...tools];
}
