import { type ReactNode, useEffect, useId, useRef, useState } from 'react';
import { createPortal } from 'react-dom';
import { useTask } from '../api/queries.ts';
import { Button, type ButtonProps } from './button.tsx';
import { type Fields, Form } from './form.tsx';
import { Failure } from './states.tsx';

interface DialogProps {
  title: string;
  /** The words on the button that goes ahead. */
  confirm: string;
  danger?: boolean;
  /** The dialog closes when this succeeds, and otherwise shows why not, with all that was typed kept. */
  onConfirm(fields: Fields): Promise<unknown>;
  children: ReactNode;
}

export function Dialog(props: DialogProps & { onClose(): void }): ReactNode {
  const { title, confirm, danger, onConfirm, onClose, children } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const close = (): void => dialog.current?.close();
  const task = useTask(onConfirm, close);
  useEffect(() => dialog.current?.showModal(), []);
  // Inside a part of the page that a narrower window hides, it would be unseen and still block the rest.
  return createPortal(
    <dialog ref={dialog} className="dialog" aria-labelledby={titleId} onClose={onClose}>
      <Form className="stack" onFields={task.mutate}>
        <h2 id={titleId}>{title}</h2>
        {children}
        <Failure error={task.error} />
        <div className="actions actions-end">
          <Button onClick={close}>Close</Button>
          <Button type="submit" kind={danger ? 'danger' : 'primary'} busy={task.isPending}>
            {confirm}
          </Button>
        </div>
      </Form>
    </dialog>,
    document.body,
  );
}

export function DialogButton({ button, ...dialog }: DialogProps & { button: ButtonProps }): ReactNode {
  const [isOpen, setOpen] = useState(false);
  return (
    <>
      <Button {...button} onClick={() => setOpen(true)} />
      {isOpen && <Dialog {...dialog} onClose={() => setOpen(false)} />}
    </>
  );
}
