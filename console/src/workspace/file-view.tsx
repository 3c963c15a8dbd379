import type { ReactNode } from 'react';
import { useLocation } from 'wouter';
import { head } from '../../../src/core/run/text.ts';
import { statusOf, useRead } from '../api/queries.ts';
import { useRole, useSession } from '../api/session.ts';
import { folderPath } from '../paths.ts';
import { ActionButton } from '../ui/action-button.tsx';
import { DownloadButton } from '../ui/download.tsx';
import { Empty, Loaded, Needs, Notice } from '../ui/states.tsx';
import { Editor } from './editor.tsx';

const LONGEST_EDITED = 1_000_000;

/** An SVG is text, and is shown as text. */
const PICTURE = /\.(png|jpe?g|gif|webp)$/i;

export const nameOf = (path: string): string => path.slice(path.lastIndexOf('/') + 1);
const folderOf = (path: string): string => path.slice(0, Math.max(path.lastIndexOf('/'), 0));

export function FileActions({ path, scope }: { path: string; scope?: string }): ReactNode {
  const [, navigate] = useLocation();
  return (
    <div className="actions">
      <DownloadButton operation="files.download" input={{ path, scope }} saveAs={nameOf(path)}>
        Download
      </DownloadButton>
      {useRole('member') && (
        <ActionButton
          icon="trash"
          label="Delete"
          operation="files.delete"
          input={{ path, scope }}
          onDone={() => navigate(folderPath(folderOf(path), scope))}
          ask={{ title: 'Delete this file?', text: path, confirm: 'Delete' }}
        />
      )}
    </div>
  );
}

/** Changes whenever a file does, at the cost of its line in the folder's listing instead of its content. */
function useFileStamp(path: string, scope?: string): string | undefined {
  const name = nameOf(path);
  const justBefore = head(name, name.length - 1);
  const listing = useRead(
    'files.list',
    { path: folderOf(path), scope, cursor: justBefore, limit: 200 },
    { live: true },
  );
  if (listing.isPending) return undefined;
  const entry = listing.data?.data.find((each) => nameOf(each.path) === name);
  // Where its own line does not tell, the file is read each time.
  return entry?.kind === 'file' ? `${entry.modifiedAt} ${entry.size}` : String(listing.dataUpdatedAt);
}

export function FileView({ path, scope }: { path: string; scope?: string }): ReactNode {
  const { client } = useSession();
  const mayEdit = useRole('member');
  const stamp = useFileStamp(path, scope);
  const query = useRead('files.read', { path, scope }, { asOf: stamp, enabled: stamp !== undefined });
  const editorOf = (text: string, version: string | null): ReactNode => (
    <Editor
      name={`${scope ?? ''}:${path}`}
      text={text}
      version={version}
      locked={!mayEdit && <Needs role="member" to="edit files" />}
      save={(content, expected) => client.call('files.write', { path, scope, content, version: expected })}
      reload={query.refetch}
    />
  );

  if (statusOf(query.error) === 404) {
    return (
      <>
        <Notice tone="warn">There is no such file now. Saving makes it.</Notice>
        {editorOf('', null)}
      </>
    );
  }
  return (
    <Loaded query={query}>
      {({ content, encoding, version }) => {
        if (encoding === 'utf8' && content.length <= LONGEST_EDITED) return editorOf(content, version);
        const format = encoding === 'base64' && PICTURE.exec(path)?.[1];
        if (format)
          return <img className="picture" alt={nameOf(path)} src={`data:image/${format};base64,${content}`} />;
        return (
          <Empty icon="file" title={encoding === 'utf8' ? 'Too long to edit here' : 'This is not UTF-8 text'}>
            Download it to open it on your device.
          </Empty>
        );
      }}
    </Loaded>
  );
}
