import { type ComponentProps, type KeyboardEvent, type ReactNode, useId } from 'react';

interface Labelled {
  label: string;
  hint?: string;
}

type Control = (attributes: { id: string; 'aria-describedby': string | undefined }) => ReactNode;

function Field({ label, hint, children }: Labelled & { children: Control }): ReactNode {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, 'aria-describedby': hint && `${id}-hint` })}
      {hint && (
        <p className="muted small" id={`${id}-hint`}>
          {hint}
        </p>
      )}
    </div>
  );
}

export function Input({ label, hint, ...rest }: Labelled & ComponentProps<'input'>): ReactNode {
  return <Field {...{ label, hint }}>{(attributes) => <input {...attributes} {...rest} />}</Field>;
}

export function TextArea({ label, hint, ...rest }: Labelled & ComponentProps<'textarea'>): ReactNode {
  return <Field {...{ label, hint }}>{(attributes) => <textarea rows={3} {...attributes} {...rest} />}</Field>;
}

export function Select({ label, hint, ...rest }: Labelled & ComponentProps<'select'>): ReactNode {
  return <Field {...{ label, hint }}>{(attributes) => <select {...attributes} {...rest} />}</Field>;
}

export function Options({ values }: { values: readonly string[] }): ReactNode {
  return values.map((value) => <option key={value}>{value}</option>);
}

/** A form's fields by name. One that was left empty is undefined. */
export type Fields = Partial<Record<string, string>>;

export function Form({ onFields, ...rest }: { onFields(fields: Fields): void } & ComponentProps<'form'>): ReactNode {
  return (
    <form
      {...rest}
      onSubmit={(event) => {
        event.preventDefault();
        event.stopPropagation();
        const filled = [...new FormData(event.currentTarget)].filter(([, value]) => value !== '');
        onFields(Object.fromEntries(filled) as Fields);
      }}
    />
  );
}

export const numberIn = (field: string | undefined): number | undefined => (field ? Number(field) : undefined);

/** Enter sends, and Shift+Enter makes a new line. On a touch screen, which has no Shift+Enter, only the button sends. */
export function submitOnEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key !== 'Enter' || event.shiftKey || event.nativeEvent.isComposing) return;
  if (matchMedia('(pointer: coarse)').matches) return;
  event.preventDefault();
  event.currentTarget.form?.requestSubmit();
}
