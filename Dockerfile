# Debian, because Temporal's SDK has no build for Alpine's C library.
FROM node:22.22.0-bookworm-slim AS build
# For better-sqlite3, where it finds no prebuilt binary.
RUN apt-get update && apt-get install -y --no-install-recommends g++ make python3
WORKDIR /app
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:22.22.0-bookworm-slim
RUN apt-get update \
  && apt-get install -y --no-install-recommends bubblewrap ca-certificates curl git \
  && rm -rf /var/lib/apt/lists/*
COPY --from=build /app/package.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY --from=build /app/prompts /app/prompts
COPY --from=build /app/examples /app/examples
RUN ln -s /app/dist/cli/main.js /usr/local/bin/dogged \
  && install -d -o node -g node -m 700 /data/home \
  && install -d -o node -g node /data /data/workspace

USER node
WORKDIR /data
ENV DOGGED_HOME=/data/home
VOLUME ["/data/home", "/data/workspace"]
EXPOSE 4100
HEALTHCHECK --interval=10s --timeout=8s --start-period=60s CMD ["curl", "-fsS", "--noproxy", "*", "http://127.0.0.1:4100/healthz"]
ENTRYPOINT ["dogged"]
CMD ["serve", "--host", "0.0.0.0"]
