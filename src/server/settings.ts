import { join } from 'node:path';
import { z } from 'zod';
import { modelSecrets } from '../core/model/providers/index.ts';
import { proxySecrets } from '../core/network/proxies.ts';
import { CoreSettings, type Settings } from '../core/settings.ts';
import { parseYaml, readDocument } from '../core/workspace/documents.ts';
import { features } from '../features/index.ts';

/** dogged.yaml. It is strict, so that a misspelt setting is an error and not a silent default. */
const Sections: z.ZodType<Settings> = z.strictObject(
  Object.assign({}, CoreSettings.shape, ...features.map(({ settings }) => settings)) as typeof CoreSettings.shape,
);

/** A heading with all its lines commented out is null in YAML, and means the defaults. */
const withoutEmptySections = (file: unknown): unknown =>
  typeof file === 'object' && file !== null && !Array.isArray(file)
    ? Object.fromEntries(Object.entries(file).filter(([, section]) => section !== null))
    : file;

export async function readSettings(home: string): Promise<Settings> {
  const file = join(home, 'dogged.yaml');
  return parseYaml(z.preprocess(withoutEmptySections, Sections), (await readDocument(file, file)) ?? '', file);
}

/** The keys and passwords of the models, the proxies and the features, which must be redacted. */
export function secretsOf(env: NodeJS.ProcessEnv, settings: Settings | undefined): (string | undefined)[] {
  const ofFeatures = features.flatMap((feature) => (settings && feature.secrets?.({ settings, env })) ?? []);
  return [...modelSecrets(env), ...proxySecrets(env), ...ofFeatures];
}
