import type { ReactNode } from 'react';
import type { InputOf, OperationName, OutputOf } from '../../../src/client/index.ts';
import { useAction } from '../api/queries.ts';
import { useSession } from '../api/session.ts';
import { Button, type ButtonProps } from './button.tsx';
import { DialogButton } from './dialog.tsx';
import { useToast } from './toast.tsx';

interface Props<Name extends OperationName> extends ButtonProps {
  operation: Name;
  input: InputOf<Name>;
  onDone?(output: OutputOf<Name>): void;
  /** For what cannot be taken back: what to ask first. */
  ask?: { title: string; text: string; confirm: string; danger?: boolean };
}

/** A button that is one operation. */
export function ActionButton<Name extends OperationName>(props: Props<Name>): ReactNode {
  const { operation, input, onDone, ask, ...button } = props;
  const { client } = useSession();
  const toast = useToast();
  const action = useAction(operation, onDone);
  if (!ask) {
    const act = (): void => action.mutate(input, { onError: ({ message }) => toast(message) });
    return <Button {...button} busy={action.isPending} onClick={act} />;
  }
  return (
    <DialogButton danger {...ask} button={button} onConfirm={() => client.call(operation, input).then(onDone)}>
      <p className="muted">{ask.text}</p>
    </DialogButton>
  );
}
