import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';

/** Compiles a JSON Schema into a check that lists what is wrong with a value. Throws where the schema is invalid. */
export function compileSchema({ $schema: _, ...schema }: Record<string, unknown>): (value: unknown) => string[] {
  const ajv = new Ajv2020({ strict: false, allErrors: true, logger: false });
  addFormats.default(ajv);
  const check = ajv.compile(schema);
  return (value) => {
    if (check(value)) return [];
    return (check.errors ?? []).slice(0, 10).map(({ instancePath, message, params }) => {
      const detail = params.additionalProperty ?? params.allowedValues?.join(', ');
      return `${instancePath.slice(1).replaceAll('/', '.') || 'the value'} ${message}${detail ? `: ${detail}` : ''}`;
    });
  };
}
