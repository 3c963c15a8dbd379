import { createContext, type ReactNode, use, useCallback, useRef, useState } from 'react';

const SHOWN_MS = 5000;

const ToastContext = createContext<(text: string) => void>(() => {});

/** Returns the way to confirm, briefly, that something was done. */
export const useToast = (): ((text: string) => void) => use(ToastContext);

export function Toasts({ children }: { children: ReactNode }): ReactNode {
  const [text, setText] = useState('');
  const timer = useRef<ReturnType<typeof setTimeout>>(undefined);
  const show = useCallback((words: string) => {
    setText(words);
    clearTimeout(timer.current);
    timer.current = setTimeout(() => setText(''), SHOWN_MS);
  }, []);
  return (
    <ToastContext value={show}>
      {children}
      <div className="toasts" role="status">
        {text && <p className="toast">{text}</p>}
      </div>
    </ToastContext>
  );
}
