import { type Migration, sql } from 'kysely';

export const runFilters: Migration = {
  async up(db) {
    await db.schema.alterTable('runs').addColumn('reason', 'text').execute();
    const open = db
      .selectFrom('runs')
      .select(['id', 'progress'])
      .where('status', 'in', ['running', 'waiting', 'paused']);
    for (const { id, progress } of await open.execute()) {
      await db.updateTable('runs').set('reason', JSON.parse(progress).reason).where('id', '=', id).execute();
    }
    // Partial indexes, so that runs with no reason and no error cost nothing to index.
    for (const column of ['reason', 'error_code']) {
      const index = db.schema.createIndex(`runs_by_${column}`).on('runs').columns([column, 'id']);
      await index.where(sql.ref(column), 'is not', null).execute();
    }
  },
};
