import type { ReactNode } from 'react';

/** A share from 0 to 1, beside words that say the same. */
export function Meter({ share }: { share: number }): ReactNode {
  return (
    <svg className="meter" aria-hidden>
      <rect className="meter-track" width="100%" height="100%" rx="2" />
      <rect className="meter-fill" width={`${Math.min(share, 1) * 100}%`} height="100%" rx="2" />
    </svg>
  );
}
