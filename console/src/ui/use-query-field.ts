import { useLocation } from 'wouter';
import { useSearch } from 'wouter/use-browser-location';
import { withQuery } from '../paths.ts';

/** State that lives in the address, so that it survives a reload and can be shared. */
export function useQueryField(name: string): [value: string | undefined, set: (value: string) => void] {
  const [path, navigate] = useLocation();
  const fields = Object.fromEntries(new URLSearchParams(useSearch()));
  return [fields[name], (value) => navigate(withQuery(path, { ...fields, [name]: value }), { replace: true })];
}
