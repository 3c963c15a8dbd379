// The worker loads this once, and all its workflows share the modules, so none of them may hold a run's state.
import './index.ts';

// The SDK takes a source-mapped stack for every promise, in case Temporal UI asks for one. That is a tenth of a turn.
Error.stackTraceLimit = 0;
