import { config } from 'zod';

// Zod would probe for `eval` as each schema is made, which the content security policy reports as a violation.
config({ jitless: true });
