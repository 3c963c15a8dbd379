import { REDACTED } from '../../core/run/text.ts';

/** Credentials that their shape gives away: private keys, JWTs, and the prefixed keys of common services. */
const SHAPES = [
  /-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----[\s\S]*?(-----END [A-Z ]{0,30}PRIVATE KEY-----|$)/g,
  /\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]+/g,
  /\b(dgd|sk|[rs]k_live|xox[abprs]|gh[opsur]|github_pat|glpat|whsec)[-_](?=[\w-]*\d)[\w-]{16,}/g,
  /\b(AKIA[A-Z0-9]{16}|AIza[\w-]{35})/g,
  /(?<=:\/\/[^\s:/@]{1,100}:)[^\s/@]+(?=@)/g,
];

/** A memory outlives its run and is shown to later ones, so it hides more than the server's own keys. */
export function withoutSecrets(text: string): string {
  return SHAPES.reduce((rest, shape) => rest.replace(shape, REDACTED), text);
}
