import { type ReactNode, useState } from 'react';
import { statusOf, useTask } from '../api/queries.ts';
import { useSession } from '../api/session.ts';
import { Button } from '../ui/button.tsx';
import { Comparison } from '../ui/diff.tsx';
import { Failure, Notice } from '../ui/states.tsx';
import { useToast } from '../ui/toast.tsx';
import { withLineEndsOf } from './line-ends.ts';

/** Unsaved text, and the version of the file that it was begun on. */
interface Draft {
  text: string;
  version: string | null;
}

/** A draft outlives its page, and a reload, until its tab is closed. */
function useDraft(name: string): [Draft | null, (draft: Draft | null) => void] {
  const key = `dogged.draft:${useSession().me.name}:${name}`;
  const [draft, setDraft] = useState<Draft | null>(() => JSON.parse(sessionStorage.getItem(key) ?? 'null'));
  function keep(next: Draft | null): void {
    setDraft(next);
    sessionStorage.removeItem(key);
    try {
      if (next) sessionStorage.setItem(key, JSON.stringify(next));
    } catch {
      // Too large for the browser's storage, so it lasts only as long as its page.
    }
  }
  return [draft, keep];
}

interface Props {
  /** Tells this file from all others. */
  name: string;
  /** The file as it is now. It may change at any time, and never replaces what has been typed. */
  text: string;
  version: string | null;
  /** Why it cannot be edited, if it cannot. */
  locked?: ReactNode;
  save(text: string, version: string | null): Promise<unknown>;
  /** Resolves once `text` and `version` are up to date. */
  reload(): Promise<unknown>;
}

export function Editor({ name, text, version, locked, save, reload }: Props): ReactNode {
  const toast = useToast();
  const [draft, setDraft] = useDraft(name);
  const saving = useTask(
    (saved: Draft) => save(withLineEndsOf(text, saved.text), saved.version).finally(reload),
    () => {
      setDraft(null);
      toast('Saved.');
    },
  );
  const isOvertaken = !!draft && draft.version !== version && !saving.isPending;
  const submit = (): void => {
    if (draft && !saving.isPending) saving.mutate(draft);
  };
  const discard = (): void => {
    setDraft(null);
    saving.reset();
  };

  return (
    <div className="stack">
      {isOvertaken && (
        <>
          <Notice
            tone="warn"
            actions={
              <>
                <Button onClick={() => saving.mutate({ ...draft, version })}>Replace it with mine</Button>
                <Button onClick={discard}>Take the newer one</Button>
              </>
            }
          >
            This file has changed since you began. Your text is still here, and has not been saved.
          </Notice>
          <Comparison name="What yours would change" before={text} after={withLineEndsOf(text, draft.text)} />
        </>
      )}
      <textarea
        className="mono editor"
        aria-label="Content"
        spellCheck={false}
        readOnly={!!locked || saving.isPending}
        value={draft?.text ?? text}
        onChange={({ target }) => setDraft({ version, ...draft, text: target.value })}
        onKeyDown={(event) => {
          if (event.key !== 's' || !(event.metaKey || event.ctrlKey)) return;
          event.preventDefault();
          submit();
        }}
      />
      {!(isOvertaken && statusOf(saving.error) === 409) && <Failure error={saving.error} />}
      {locked || (
        <div className="actions">
          <Button kind="primary" disabled={!draft} busy={saving.isPending} onClick={submit}>
            Save
          </Button>
          {draft && <Button onClick={discard}>Discard my changes</Button>}
        </div>
      )}
    </div>
  );
}
