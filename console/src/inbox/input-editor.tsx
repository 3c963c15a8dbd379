import type { ReactNode } from 'react';
import { parseJson } from '../../../src/core/run/json.ts';
import { Problem } from '../../../src/core/run/problem.ts';
import { json } from '../format.ts';
import { type Fields, TextArea } from '../ui/form.tsx';
import { withLineEndsOf } from '../workspace/line-ends.ts';

/** Fields that the call did not have. */
const MORE = 'more';

const fieldsOf = (input: unknown): [string, unknown][] => Object.entries(input ?? {});

function parseField(name: string, text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    throw new Problem('invalid_input', `${name}: this is not valid JSON.`);
  }
}

/** Reads back what an `InputEditor` holds. A JSON field that was emptied is left out. */
export function editedInput(input: unknown, fields: Fields): Record<string, unknown> {
  const edited = fieldsOf(input).map(([name, before]) => {
    const text = fields[`input.${name}`];
    return [name, typeof before === 'string' ? withLineEndsOf(before, text ?? '') : text && parseField(name, text)];
  });
  return { ...Object.fromEntries(edited), ...(parseField('More fields', fields[MORE] ?? '{}') as object) };
}

/** A box for each field, so that text is edited as text, with no escapes. */
export function InputEditor({ input }: { input: unknown }): ReactNode {
  return (
    <div className="stack">
      {fieldsOf(input).map(([name, value], index) => (
        <TextArea
          key={name}
          className="mono grows"
          rows={typeof value === 'string' && !value.includes('\n') ? 1 : 6}
          label={typeof value === 'string' ? name : `${name} (JSON)`}
          name={`input.${name}`}
          defaultValue={typeof value === 'string' ? value : json(value)}
          autoFocus={index === 0}
          spellCheck={false}
        />
      ))}
      <details>
        <summary>Add fields</summary>
        <TextArea className="mono" label="More fields (JSON)" name={MORE} placeholder="{ }" />
      </details>
    </div>
  );
}
