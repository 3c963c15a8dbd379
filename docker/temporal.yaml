# Temporal's dynamic configuration, as the embedded server has it.
history.transferProcessorMaxPollRPS:
  - value: 10000
matching.numTaskqueueReadPartitions:
  - value: 1
matching.numTaskqueueWritePartitions:
  - value: 1
matching.enableFairness:
  - value: true
system.enableActivityEagerExecution:
  - value: true
