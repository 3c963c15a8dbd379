import type { Feature } from '../../core/feature.ts';
import { operationSource } from './tools.ts';

export { invokeForModel } from './tools.ts';

/** Lets an agent do whatever its user can. */
export const operationTools = { setup: (core) => ({ tools: [operationSource(core)] }) } satisfies Feature;
