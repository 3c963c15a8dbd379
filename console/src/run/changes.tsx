import { type ReactNode, useState } from 'react';
import { Link } from 'wouter';
import { Problem } from '../../../src/core/run/problem.ts';
import { hasEnded, type Run } from '../../../src/core/run/run.ts';
import { count } from '../../../src/core/run/text.ts';
import { useList, useRead } from '../api/queries.ts';
import { useSession } from '../api/session.ts';
import { filePath } from '../paths.ts';
import { ActionButton } from '../ui/action-button.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { Diff } from '../ui/diff.tsx';
import { Badge, Empty, Listed, Needs, Notice } from '../ui/states.tsx';
import { revealed } from '../ui/text.tsx';
import { useToast } from '../ui/toast.tsx';

/** `listed` are the conflicts among the files on show. Any others are learnt from the server's refusal. */
function Undo({ id, total, listed }: { id: string; total: number; listed: string[] }): ReactNode {
  const { client } = useSession();
  const toast = useToast();
  const [refused, setRefused] = useState<string[]>([]);
  const conflicts = [...new Set([...listed, ...refused])];
  const undo = async (): Promise<void> => {
    try {
      const undone = await client.call('runs.undo', { id, except: conflicts });
      toast(`Put back ${count(undone.total, 'file')}.`);
    } catch (error) {
      if (!(error instanceof Problem && error.code === 'file_changed')) throw error;
      setRefused([...refused, ...(error.details as { paths: string[] }).paths]);
      throw new Error('Nothing was put back yet, because of the files named above.', { cause: error });
    }
  };
  return (
    <DialogButton
      button={{ icon: 'undo', children: 'Undo', disabled: conflicts.length >= total }}
      title="Undo this run’s changes?"
      confirm={`Put back ${count(total - conflicts.length, 'file')}`}
      onConfirm={undo}
    >
      <p className="muted">
        The files go back to how they were before the run. What it did outside the workspace stays done.
      </p>
      {conflicts.length > 0 && (
        <Notice tone="warn">These have changed since, and are left alone: {revealed(conflicts.join(', '))}</Notice>
      )}
    </DialogButton>
  );
}

/** How many files a run has changed. `asOf` is the last event that changed any. */
export function useChangeCount(id: string, asOf: number): { total: number; canRedo: boolean } {
  return useRead('runs.changes', { id, limit: 1 }, { asOf }).data ?? { total: 0, canRedo: false };
}

export function Changes({ run, asOf }: { run: Run; asOf: number }): ReactNode {
  const { id, scope, status } = run;
  const changes = useList('runs.changes', { id, limit: 20 }, { asOf });
  const { total, canRedo } = useChangeCount(id, asOf);
  const conflicts = changes.data?.filter(({ conflict }) => conflict).map(({ path }) => path) ?? [];
  const redo = (
    <ActionButton operation="runs.redo" input={{ id }}>
      Redo
    </ActionButton>
  );
  const empty = canRedo ? (
    <Empty icon="undo" title="The changes were undone">
      <Needs role="member" to="redo them">
        {redo}
      </Needs>
    </Empty>
  ) : (
    <Empty icon="file" title="No file has changed">
      Whatever this run writes, edits or deletes shows here as a diff.
    </Empty>
  );
  return (
    <Listed list={changes} empty={empty}>
      {(files) => (
        <>
          <div className="heading">
            <h2>{count(Math.max(total, files.length), 'file')} changed</h2>
            <Needs role="member" to="undo">
              {hasEnded(status) ? (
                <div className="actions">
                  {canRedo && redo}
                  <Undo id={id} total={Math.max(total, files.length)} listed={conflicts} />
                </div>
              ) : (
                <p className="muted small">You can undo these once the run has ended.</p>
              )}
            </Needs>
          </div>
          {files.map(({ path, kind, diff, conflict }) => (
            <Diff
              key={path}
              text={diff}
              actions={
                <>
                  {conflict && <Badge tone="warn">Changed since</Badge>}
                  {kind !== 'deleted' && <Link href={filePath(path, scope)}>Open</Link>}
                </>
              }
            />
          ))}
        </>
      )}
    </Listed>
  );
}
