/** The token that a browser holds in place of the owner's own. */
export const CONSOLE_SESSION = { label: 'console', seconds: 30 * 86_400 };
