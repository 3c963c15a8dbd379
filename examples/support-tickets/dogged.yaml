# For `dogged serve`: copy this file into Dogged's home. `npm start` passes the tools itself, and needs no such file.
toolModules: ["${DOGGED_WORKSPACE}/service/tools.ts"]
