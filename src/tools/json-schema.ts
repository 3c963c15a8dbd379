import { Ajv2020 } from 'ajv/dist/2020.js';
import addFormats from 'ajv-formats';
import { Problem } from '../domain/problem.ts';

type Check = (value: unknown) => string[];

/** Compiles a JSON Schema into a check that lists what is wrong with a value. Throws where the schema is invalid. */
export function compileSchema({ $schema: _dialect, $async: _async, ...schema }: Record<string, unknown>): Check {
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

/**
 * Checks input against someone else's schema, which is compiled on first use. Where it cannot be, as with an older
 * dialect or a reference to elsewhere, any object passes and its owner is left to judge.
 */
export function lenientParser(schema: Record<string, unknown>): (input: unknown) => unknown {
  let check: Check | undefined;
  const compile = (): Check => {
    try {
      return compileSchema({ ...schema, type: 'object' });
    } catch {
      return compileSchema({ type: 'object' });
    }
  };
  return (input) => {
    check ??= compile();
    const faults = check(input);
    if (faults.length > 0) throw new Problem('invalid_input', faults.join('; '));
    return input;
  };
}
