# For `dogged eval --home .`, or `dogged serve` once copied into its home. `npm start` passes the tools itself, and needs no such file.
toolModules: ["${DOGGED_WORKSPACE}/service/tools.ts"]
