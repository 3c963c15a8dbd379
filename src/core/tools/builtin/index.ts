import type { Core } from '../../core.ts';
import type { SpendingCheck } from '../../run/limits.ts';
import { fixedSource, type ToolSource } from '../catalog.ts';
import { askUser } from './ask-user.ts';
import { complete } from './complete.ts';
import { deleteFile } from './delete-file.ts';
import { editFile } from './edit-file.ts';
import { moveFile } from './move-file.ts';
import { readFile } from './read-file.ts';
import { readResult } from './read-result.ts';
import { searchFiles } from './search-files.ts';
import { sleep } from './sleep.ts';
import { updatePlan } from './update-plan.ts';
import { writeFile } from './write-file.ts';

export function coreTools({ store, models, hooks }: Core, checkSpending: SpendingCheck): ToolSource {
  return fixedSource(
    'Moving and deleting files, sleeping for minutes or weeks, and reading the rest of a cut result.',
    [
      readFile(hooks),
      writeFile(store.redact),
      editFile,
      searchFiles(hooks),
      deleteFile,
      moveFile,
      readResult(store),
      updatePlan,
      askUser,
      sleep,
      complete(models, checkSpending),
    ],
  );
}
