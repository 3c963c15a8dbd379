import { readFileSync } from 'node:fs';
import type { OperationName } from '../client/index.ts';
import { packaged } from '../core/workspace/packaged.ts';

/** As much of JSON Schema as the command line looks at. */
export interface Schema {
  type?: string | string[];
  description?: string;
  default?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  items?: Schema;
  properties?: Record<string, Schema>;
  required?: string[];
}

export interface Described {
  name: OperationName;
  description: string;
  route: string;
  role: string;
  input: Schema;
  answer: 'json' | 'page' | 'download' | 'stream';
}

/** The operations, as the build wrote them down. */
export function readManifest(): Described[] {
  return JSON.parse(readFileSync(packaged('dist', 'operations.json'), 'utf8'));
}
