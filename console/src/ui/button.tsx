import { type ComponentProps, type ReactNode, useRef } from 'react';
import { Icon, type IconName } from './icon.tsx';

export interface ButtonProps extends ComponentProps<'button'> {
  kind?: 'primary' | 'plain' | 'quiet' | 'danger';
  icon?: IconName;
  /** Names a button that shows only its icon. */
  label?: string;
  /** Ignores presses but keeps the focus, which `disabled` would drop. */
  busy?: boolean;
}

export function Button({ kind = 'plain', icon, label, busy, children, onClick, ...rest }: ButtonProps): ReactNode {
  const shown = busy ? 'spinner' : icon;
  return (
    <button
      type="button"
      className={`button button-${kind}${children ? '' : ' button-icon'}`}
      aria-label={label}
      title={label}
      aria-disabled={busy || undefined}
      onClick={busy ? (event) => event.preventDefault() : onClick}
      {...rest}
    >
      {shown && <Icon name={shown} />}
      {children}
    </button>
  );
}

interface FileButtonProps extends ButtonProps {
  multiple?: boolean;
  onFiles(files: File[]): void;
}

export function FileButton({ multiple, onFiles, ...rest }: FileButtonProps): ReactNode {
  const picker = useRef<HTMLInputElement>(null);
  return (
    <>
      <Button {...rest} onClick={() => picker.current?.click()} />
      <input
        ref={picker}
        type="file"
        hidden
        multiple={multiple}
        onChange={({ target }) => {
          onFiles([...(target.files ?? [])]);
          target.value = '';
        }}
      />
    </>
  );
}
