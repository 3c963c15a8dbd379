/**
 * The switches that have a case for each type of event. Each of them ends in `satisfies IgnoredBy<...>`, so none
 * compiles until a new type has a line here, and one that the line names does not compile until it has the case.
 */
interface Readers {
  'run.created': 'timeline';
  'run.briefed': 'conversation';
  'run.status': 'state' | 'guards' | 'claims' | 'report' | 'timeline';
  'run.claimed': 'state';
  'run.cancelling': 'state';
  'run.rewound': 'state' | 'conversation' | 'guards' | 'report' | 'timeline';
  'run.forked': 'state' | 'conversation' | 'guards' | 'claims' | 'report' | 'timeline';
  'source.status': never;
  'files.restoring': 'state';
  'files.restored': 'state' | 'timeline';
  'limits.changed': 'state';
  'step.claimed': 'claims';
  'step.released': 'claims';
  'model.replied': 'state' | 'conversation' | 'guards' | 'claims' | 'report' | 'timeline';
  'model.discarded': 'state' | 'claims';
  'model.retrying': 'state' | 'claims';
  'model.consulted': 'claims';
  'context.repaired': 'state' | 'conversation';
  'context.compacted': 'state' | 'conversation' | 'claims' | 'report';
  'tool.started': 'conversation' | 'guards' | 'report' | 'timeline';
  'tool.prepared': 'conversation';
  'tool.waiting': 'conversation' | 'claims' | 'timeline';
  'tool.finished': 'state' | 'conversation' | 'guards' | 'claims' | 'report' | 'timeline';
  'tool.resolved': 'claims';
  'approval.requested': 'conversation' | 'timeline';
  'approval.decided': 'conversation' | 'report' | 'timeline';
  'approval.withdrawn': 'conversation' | 'timeline';
  'run.delegating': 'guards';
  'child.waiting': 'state';
  'question.asked': never;
  'signal.refused': never;
  'message.received': 'state' | 'conversation' | 'guards' | 'report' | 'timeline';
  'notice.sent': 'conversation' | 'guards';
  'plan.updated': 'conversation' | 'report' | 'timeline';
  'guard.triggered': 'guards' | 'report';
  'feedback.given': 'state' | 'report';
  'alert.raised': never;
}

export type IgnoredBy<Reader extends Readers[keyof Readers]> = {
  [Type in keyof Readers]: Reader extends Readers[Type] ? never : Type;
}[keyof Readers];
