import { parsePatch, type StructuredPatch, structuredPatch } from 'diff';
import { type ReactNode, useMemo, useState } from 'react';
import { count } from '../../../src/core/run/text.ts';
import { Button } from './button.tsx';
import { Icon } from './icon.tsx';
import { Plain, revealed } from './text.tsx';

const LINES_AT_ONCE = 400;
const DIFF_PATIENCE_MS = 200;

interface Line {
  kind: 'added' | 'removed' | 'same' | 'gap';
  number?: number;
  text: string;
}

function linesOf({ hunks }: StructuredPatch): Line[] {
  return hunks.flatMap(({ oldStart, newStart, lines }, index) => {
    let [before, after] = [oldStart, newStart];
    const numbered = lines.flatMap((line): Line | [] => {
      const text = line.slice(1);
      if (line.startsWith('+')) return { kind: 'added', number: after++, text };
      if (line.startsWith('-')) return { kind: 'removed', number: before++, text };
      if (line.startsWith('\\')) return [];
      before++;
      return { kind: 'same', number: after++, text };
    });
    return index > 0 ? [{ kind: 'gap', text: '⋯' }, ...numbered] : numbered;
  });
}

const SIGNS = { added: '+', removed: '−', same: '', gap: '' };

function FileDiff({ patch, actions }: { patch: StructuredPatch; actions?: ReactNode }): ReactNode {
  const lines = useMemo(() => linesOf(patch), [patch]);
  const [shown, setShown] = useState(LINES_AT_ONCE);
  const tally = (kind: Line['kind']): number => lines.filter((line) => line.kind === kind).length;
  const name = (patch.newFileName === '/dev/null' ? patch.oldFileName : patch.newFileName) ?? '';
  return (
    <figure className="diff">
      <figcaption>
        <Icon name="file" />
        <span className="diff-name">{revealed(name.replace(/^[ab]\//, ''))}</span>
        <span className="ink-good">+{tally('added')}</span>
        <span className="ink-bad">−{tally('removed')}</span>
        {actions}
      </figcaption>
      <div className="diff-lines" tabIndex={0}>
        {lines.slice(0, shown).map(({ kind, number, text }, index) => (
          <div key={index} className={`diff-line diff-${kind}`}>
            <span className="diff-number">{number}</span>
            <span className="diff-sign">{SIGNS[kind]}</span>
            <span>{revealed(text)}</span>
          </div>
        ))}
      </div>
      {lines.length > shown && (
        <Button kind="quiet" onClick={() => setShown(shown * 4)}>
          Show more ({count(lines.length - shown, 'line')} left)
        </Button>
      )}
    </figure>
  );
}

/** Only where the drawn diffs would leave out nothing that the text says. */
function patchesIn(text: string): StructuredPatch[] | undefined {
  // The parser would cut such a file's name short.
  if (/^(---|\+\+\+) .*\t/m.test(text)) return undefined;
  try {
    const patches = parsePatch(text);
    const accountedFor = patches.flatMap(({ hunks }) => hunks).reduce((sum, { lines }) => sum + 1 + lines.length, 0);
    const written = text.split('\n').filter((line) => line !== '' && !/^=+$/.test(line)).length;
    const isWhole = patches.every(({ hunks }) => hunks.length > 0) && written === accountedFor + 2 * patches.length;
    return isWhole ? patches : undefined;
  } catch {
    return undefined;
  }
}

/** Unified diffs, drawn as such. Any other text is shown as it is. */
export function Diff({ text, actions }: { text: string; actions?: ReactNode }): ReactNode {
  const patches = useMemo(() => patchesIn(text), [text]);
  if (!patches) return <Plain code text={text} />;
  return patches.map((patch, index) => <FileDiff key={index} patch={patch} actions={actions} />);
}

export function Comparison({ name, before, after }: { name: string; before: string; after: string }): ReactNode {
  const patch = useMemo(
    () => structuredPatch(name, name, before, after, undefined, undefined, { timeout: DIFF_PATIENCE_MS, context: 3 }),
    [name, before, after],
  );
  return patch ? <FileDiff patch={patch} /> : <p className="muted">The two differ too much to compare here.</p>;
}
