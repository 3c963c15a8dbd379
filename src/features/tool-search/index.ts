import type { Feature } from '../../core/feature.ts';
import { fixedSource } from '../../core/tools/catalog.ts';
import { moreTools, someOf } from './kinds.ts';
import { callTool, findTools } from './tools.ts';

export { findTools, someOf };

/** Lets a run find and call the tools that its model is not shown. */
export const toolSearch = {
  setup: (core) => ({
    tools: [fixedSource('Finding and calling more tools.', [findTools(core.catalog), callTool])],
    sections: [moreTools(core)],
  }),
} satisfies Feature;
