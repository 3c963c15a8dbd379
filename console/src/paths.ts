export const runPath = (id: string, tab = ''): string => `/runs/${encodeURIComponent(id)}${tab && `/${tab}`}`;

/** An address with a query, less the fields that are empty. */
export function withQuery(path: string, fields: Record<string, string | null | undefined>): string {
  const query = new URLSearchParams(Object.entries(fields).filter((pair): pair is [string, string] => !!pair[1]));
  return query.size > 0 ? `${path}?${query.toString()}` : path;
}

export const folderPath = (folder: string, scope?: string | null): string =>
  withQuery('/workspace/files', { folder, scope });

export const filePath = (file: string, scope?: string | null): string => withQuery('/workspace/files', { file, scope });

export const evaluationPath = (id: string): string => withQuery('/quality/evaluations', { id });
