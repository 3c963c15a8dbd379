const FNV_OFFSET = 0x6c62272e07bb014262b821756295c58dn;
const FNV_PRIME = 0x1000000000000000000013bn;

/** A run's OpenTelemetry trace id: the 128-bit FNV-1a hash of its id, so every process knows it without asking. */
export function traceIdOf(runId: string): string {
  let hash = FNV_OFFSET;
  for (const character of runId) hash = BigInt.asUintN(128, (hash ^ BigInt(character.charCodeAt(0))) * FNV_PRIME);
  return hash.toString(16).padStart(32, '0');
}
