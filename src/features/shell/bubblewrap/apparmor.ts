import { readFile, realpath } from 'node:fs/promises';
import { onPath } from '../../../core/workspace/programs.ts';

const RESTRICTION = '/proc/sys/kernel/apparmor_restrict_unprivileged_userns';
const PROFILE_FILE = '/etc/apparmor.d/dogged-bwrap';

/**
 * Ubuntu 24.04 and later let a program make user namespaces only if its AppArmor profile says so. Where that rule is on
 * and bubblewrap is installed, this gives the commands that add such a profile.
 */
export async function apparmorMend(env: NodeJS.ProcessEnv, restriction = RESTRICTION): Promise<string | undefined> {
  const program = onPath('bwrap', env);
  const isRestricted = (await readFile(restriction, 'utf8').catch(() => '')).trim() === '1';
  if (!program || !isRestricted) return undefined;
  return `AppArmor keeps bubblewrap from making user namespaces. Allow it, then restart Dogged:

sudo tee ${PROFILE_FILE} <<'END'
abi <abi/4.0>,
include <tunables/global>
profile dogged-bwrap "${await realpath(program)}" flags=(unconfined) {
  userns,
}
END
sudo apparmor_parser --replace ${PROFILE_FILE}
`;
}
