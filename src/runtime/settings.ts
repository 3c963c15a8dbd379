import { join } from 'node:path';
import { z } from 'zod';
import { AccessSettings } from '../domain/access-settings.ts';
import { EvalSettings } from '../domain/eval-settings.ts';
import { GuardSettings } from '../domain/guard-settings.ts';
import { MemorySettings } from '../domain/memory.ts';
import { ModelSettings } from '../model/settings.ts';
import { HostRules } from '../network/addresses.ts';
import { ShellSettings } from '../shell/settings.ts';
import { ToolRules } from '../tools/catalog.ts';
import { McpServers } from '../tools/mcp/settings.ts';
import { parseYaml, readDocument } from '../workspace/documents.ts';
import { OperatingSettings } from './operating-settings.ts';
import { PublicUrl } from './public-url.ts';

/** dogged.yaml. It is strict, so that a misspelt setting is an error and not a silent default. */
const Sections = z.strictObject({
  ...ModelSettings.shape,
  ...OperatingSettings.shape,
  publicUrl: PublicUrl.optional(),
  access: AccessSettings.prefault({}),
  mcpServers: McpServers,
  toolModules: z.array(z.string().min(1)).default([]),
  tools: ToolRules,
  memory: MemorySettings.prefault({}),
  shell: ShellSettings.prefault({}),
  fetch: z.strictObject({ hosts: HostRules }).prefault({}),
  webhooks: z.strictObject({ hosts: HostRules }).prefault({}),
  evals: EvalSettings.prefault({}),
  guards: GuardSettings.prefault({}),
});

/** A heading with all its lines commented out is null in YAML, and means the defaults. */
const withoutEmptySections = (file: unknown): unknown =>
  typeof file === 'object' && file !== null && !Array.isArray(file)
    ? Object.fromEntries(Object.entries(file).filter(([, section]) => section !== null))
    : file;

export type Settings = z.output<typeof Sections>;

export async function readSettings(home: string): Promise<Settings> {
  const file = join(home, 'dogged.yaml');
  return parseYaml(z.preprocess(withoutEmptySections, Sections), (await readDocument(file, file)) ?? '', file);
}
