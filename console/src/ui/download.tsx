import { useMutation } from '@tanstack/react-query';
import type { ReactNode } from 'react';
import type { InputOf, OperationName } from '../../../src/client/index.ts';
import { useSession } from '../api/session.ts';
import { saveResponse } from '../api/transfer.ts';
import { Button, type ButtonProps } from './button.tsx';
import { useToast } from './toast.tsx';

interface Props<Name extends OperationName> extends ButtonProps {
  operation: Name;
  input: InputOf<Name>;
  saveAs: string;
}

export function DownloadButton<Name extends OperationName>(props: Props<Name>): ReactNode {
  const { operation, input, saveAs, ...rest } = props;
  const { client } = useSession();
  const toast = useToast();
  const download = useMutation({
    mutationFn: async () => saveResponse(await client.request(operation, input), saveAs),
    onError: ({ message }) => toast(message),
  });
  return <Button icon="download" busy={download.isPending} onClick={() => download.mutate()} {...rest} />;
}
