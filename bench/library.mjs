import { median, timed, withLab } from './lab.mjs';
import { gapOf, node } from './measures.mjs';

const importTime = (name) => timed(() => node(['--input-type=module', '--eval', `import '${name}'`]), 5);

/** Importing the package, starting a server from a program, and its own tool returning 4 KB, then 4 MB. */
export const library = () =>
  withLab({ program: 'bench/host.mjs' }, async (lab) => {
    const gapWith = async (size) => median(await gapOf(lab, 'own', { size }));
    const ownTool = [await gapWith(4000), await gapWith(4_000_000)];
    await lab.stop();
    return {
      ownTool,
      start: await timed(lab.start),
      importNothing: await importTime('node:os'),
      importClient: await importTime('dogged/client'),
      importAll: await importTime('dogged'),
    };
  });
