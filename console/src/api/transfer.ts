import { Problem } from '../../../src/core/run/problem.ts';

/** Base64 makes this the 32 MB that a request may be. */
const LARGEST_UPLOAD = 23_000_000;

export function assertUploadable(files: File[]): void {
  if (files.reduce((sum, { size }) => sum + size, 0) <= LARGEST_UPLOAD) return;
  throw new Problem('too_large', 'An upload may be 23 MB at most. Copy larger files into the workspace folder.');
}

export function base64Of(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^.*,/, ''));
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(blob);
  });
}

/** A blob's address has the console's origin, so its type is never one that a browser would run. */
export async function saveResponse(response: Response, name: string): Promise<void> {
  const href = URL.createObjectURL(new Blob([await response.blob()], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
