export default {
  build: {
    outDir: '../dist/console',
    emptyOutDir: true,
    chunkSizeWarningLimit: 1000,
    // "use client" marks a boundary for server rendering, which the console does not use.
    rolldownOptions: { checks: { moduleLevelDirective: false, pluginTimings: false } },
    license: { fileName: 'licenses.md' },
  },
  // `npx vite console` serves the sources with hot reload, against a running server.
  server: { proxy: { '/v1': process.env.DOGGED_URL ?? 'http://127.0.0.1:4100' } },
};
