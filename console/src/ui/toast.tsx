import { createContext, type ReactNode, use, useEffect, useState } from 'react';

const SHOWN_MS = 5000;

const ToastContext = createContext<(text: string) => void>(() => {});

/** Returns the way to confirm, briefly, that something was done. */
export const useToast = (): ((text: string) => void) => use(ToastContext);

export function Toasts({ children }: { children: ReactNode }): ReactNode {
  const [text, setText] = useState('');
  useEffect(() => {
    const timer = setTimeout(() => setText(''), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [text]);
  return (
    <ToastContext value={setText}>
      {children}
      <div className="toasts" role="status">
        {text && <p className="toast">{text}</p>}
      </div>
    </ToastContext>
  );
}
