# Copy this file into Dogged's home. It does nothing in a workspace, where an agent could change it.
mcpServers:
  project:
    description: The project tracker, and the mailing of reports.
    command: node
    args: ["${DOGGED_WORKSPACE}/server/project.mjs", "${DOGGED_HOME}/sent-reports.jsonl"]
tools:
  project/list_*: { effect: read }
  project/get_*: { effect: read }
