import { Fragment, type ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import { count } from '../../../src/core/run/text.ts';
import { type ItemOf, statusOf, useList, useTask } from '../api/queries.ts';
import { useSession } from '../api/session.ts';
import { assertUploadable, base64Of } from '../api/transfer.ts';
import { fileSize } from '../format.ts';
import { filePath, folderPath } from '../paths.ts';
import { Button, FileButton } from '../ui/button.tsx';
import { DialogButton } from '../ui/dialog.tsx';
import { type Fields, Input } from '../ui/form.tsx';
import { Icon } from '../ui/icon.tsx';
import { Row } from '../ui/page.tsx';
import { Empty, Failure, Listed, Needs, Notice } from '../ui/states.tsx';
import { Ago, revealed } from '../ui/text.tsx';
import { useToast } from '../ui/toast.tsx';
import { useQueryField } from '../ui/use-query-field.ts';
import { FileActions, FileView, nameOf } from './file-view.tsx';
import { ScopePicker, useScope } from './scope.tsx';

interface Place {
  path: string;
  scope?: string;
}

const within = (folder: string, name: string): string => (folder ? `${folder}/${name}` : name);

function Crumbs({ path, scope }: Place): ReactNode {
  const names = ['All files', ...path.split('/').filter(Boolean)];
  return (
    <nav className="crumbs" aria-label="Path">
      {names.slice(0, -1).map((name, index) => (
        <Fragment key={index}>
          <Link href={folderPath(names.slice(1, index + 1).join('/'), scope)}>{revealed(name)}</Link>
          <Icon name="forward" />
        </Fragment>
      ))}
      <h2>{revealed(names.at(-1) ?? '')}</h2>
    </nav>
  );
}

function NewFile({ path: folder, scope }: Place): ReactNode {
  const { client } = useSession();
  const [, navigate] = useLocation();
  const create = async ({ name = '' }: Fields): Promise<void> => {
    const { path } = await client
      .call('files.write', { path: within(folder, name.trim()), scope, content: '', version: null })
      .catch((error) => Promise.reject(statusOf(error) === 409 ? new Error('A file has that name already.') : error));
    navigate(filePath(path, scope));
  };
  return (
    <DialogButton button={{ icon: 'plus', children: 'New file' }} title="New file" confirm="Create" onConfirm={create}>
      <Input label="Name" name="name" hint="A slash makes a folder, as in notes/monday.md." required />
    </DialogButton>
  );
}

function Folder({ path, scope }: Place): ReactNode {
  const { client } = useSession();
  const toast = useToast();
  const entries = useList('files.list', { path, scope, limit: 200 }, { live: true });

  /** Returns the files that were not uploaded because their names are taken. */
  const upload = useTask(async ({ files, replace }: { files: File[]; replace?: boolean }) => {
    for (const file of files) assertUploadable([file]);
    const taken: File[] = [];
    for (const file of files) {
      const content = { content: await base64Of(file), encoding: 'base64' as const };
      await client
        .call('files.write', { path: within(path, file.name), scope, ...content, version: replace ? undefined : null })
        .catch((error) => (statusOf(error) === 409 ? taken.push(file) : Promise.reject(error)));
    }
    if (taken.length < files.length) toast(`Uploaded ${count(files.length - taken.length, 'file')}.`);
    return taken;
  });
  const taken = upload.data ?? [];

  const isFolder = ({ kind }: ItemOf<'files.list'>): boolean => kind === 'folder';
  const rowOf = (entry: ItemOf<'files.list'>): ReactNode => (
    <Row
      key={entry.path}
      lead={<Icon name={isFolder(entry) ? 'folder' : 'file'} />}
      title={revealed(nameOf(entry.path))}
      href={(isFolder(entry) ? folderPath : filePath)(entry.path, scope)}
    >
      <span className="meta">
        {entry.kind === 'file' && <span className="wide-only">{fileSize(entry.size)}</span>}
        <Ago time={entry.modifiedAt} />
      </span>
    </Row>
  );

  return (
    <div className="stack">
      <div className="heading">
        <Crumbs path={path} scope={scope} />
        <div className="actions">
          <ScopePicker />
          <Needs role="member" to="change files">
            <NewFile path={path} scope={scope} />
            <FileButton icon="upload" multiple busy={upload.isPending} onFiles={(files) => upload.mutate({ files })}>
              Upload
            </FileButton>
          </Needs>
        </div>
      </div>
      <Failure error={upload.error} />
      {taken.length > 0 && (
        <Notice
          tone="warn"
          actions={
            <>
              <Button onClick={() => upload.mutate({ files: taken, replace: true })}>Replace</Button>
              <Button onClick={upload.reset}>Skip</Button>
            </>
          }
        >
          Already here, so not uploaded: {taken.map(({ name }) => name).join(', ')}
        </Notice>
      )}
      <Listed
        list={entries}
        empty={
          <Empty icon="folder" title="Nothing here yet">
            Upload files for your agents to work on. What they write shows up here as it happens.
          </Empty>
        }
      >
        {(items) => (
          <ul className="card rows">
            {items.toSorted((a, b) => Number(isFolder(b)) - Number(isFolder(a))).map(rowOf)}
          </ul>
        )}
      </Listed>
    </div>
  );
}

export function Files(): ReactNode {
  const scope = useScope();
  const [folder = ''] = useQueryField('folder');
  const [file] = useQueryField('file');
  if (!file) return <Folder key={`${scope}:${folder}`} path={folder} scope={scope} />;
  return (
    <div className="stack" key={`${scope}:${file}`}>
      <div className="heading">
        <Crumbs path={file} scope={scope} />
        <FileActions path={file} scope={scope} />
      </div>
      <FileView path={file} scope={scope} />
    </div>
  );
}
