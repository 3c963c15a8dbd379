/** The tables behind spend, deleting and schedules. */
export interface HistoryTables {
  /** One row for each paid model call. It outlives its run. */
  spend: {
    run_id: string | null;
    at: string;
    agent: string;
    model: string;
    user_name: string;
    scope: string | null;
    input_tokens: number;
    output_tokens: number;
    cache_read_tokens: number;
    cache_write_tokens: number;
    usd: number;
    estimated: number;
  };
  /** A copy of `run_metadata` that outlives the run. */
  spend_metadata: { run_id: string; name: string; value: string };
  /** The snapshot contents that each run's journal names. */
  run_contents: { run_id: string; hash: string };
  /** What deleted runs have left outside the database, until it is gone too. */
  remains: { id: string; data: string };
  schedules: { id: string; scope: string | null; data: string };
  schedule_launches: { schedule_id: string; at: string; data: string };
}
