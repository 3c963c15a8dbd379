import { findTemporal } from '../../dist/runtime/temporal/binary.js';

/** Installs Temporal once, where it is missing, before the suites start servers side by side. */
export default async function setUp() {
  process.env.TEST_TEMPORAL = await findTemporal(process.env, console.log);
}
