# Dogged for a team: an API, workers, Temporal with its UI, and one PostgreSQL for both. See docs/operating.md.
name: dogged

x-password: &password ${POSTGRES_PASSWORD:?Copy .env.example to .env and choose a password.}

x-dogged: &dogged
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  environment:
    DATABASE_URL: postgres://dogged@postgres:5432/dogged
    PGPASSWORD: *password
    TEMPORAL_ADDRESS: temporal:7233
    TEMPORAL_UI_URL: http://127.0.0.1:8233
    ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-}
    ANTHROPIC_AUTH_TOKEN: ${ANTHROPIC_AUTH_TOKEN:-}
    ANTHROPIC_WORKSPACE_ID: ${ANTHROPIC_WORKSPACE_ID:-}
    ANTHROPIC_CUSTOM_HEADERS: ${ANTHROPIC_CUSTOM_HEADERS:-}
    ANTHROPIC_BASE_URL: ${ANTHROPIC_BASE_URL:-}
    ANTHROPIC_ORGANIZATION_ID: ${ANTHROPIC_ORGANIZATION_ID:-}
    ANTHROPIC_FEDERATION_RULE_ID: ${ANTHROPIC_FEDERATION_RULE_ID:-}
    ANTHROPIC_SERVICE_ACCOUNT_ID: ${ANTHROPIC_SERVICE_ACCOUNT_ID:-}
    ANTHROPIC_IDENTITY_TOKEN: ${ANTHROPIC_IDENTITY_TOKEN:-}
    ANTHROPIC_IDENTITY_TOKEN_FILE: ${ANTHROPIC_IDENTITY_TOKEN_FILE:-}
    http_proxy: ${http_proxy:-${HTTP_PROXY:-}}
    https_proxy: ${https_proxy:-${HTTPS_PROXY:-}}
    all_proxy: ${all_proxy:-${ALL_PROXY:-}}
    no_proxy: ${no_proxy:-${NO_PROXY:-}}
    DOGGED_TOKEN: ${DOGGED_TOKEN:-}
  volumes:
    - home:/data/home
    - workspace:/data/workspace
  depends_on:
    postgres: { condition: service_healthy }
    temporal-namespace: { condition: service_completed_successfully }

x-temporal-job: &temporal-job
  image: temporalio/admin-tools:1.31.0
  restart: on-failure:5
  volumes:
    - ./docker:/scripts:ro

services:
  api:
    <<: *dogged
    command: [serve, --no-worker, --host, 0.0.0.0]
    security_opt: [no-new-privileges:true]
    ports:
      - 127.0.0.1:4100:4100
    healthcheck: &healthz
      test: [CMD, curl, -fsS, --noproxy, '*', http://127.0.0.1:4100/healthz]
      interval: 10s
      timeout: 8s
      start_period: 60s

  worker:
    <<: *dogged
    command: [worker, --health-port, '4100']
    deploy:
      replicas: 2
    # Time for effects that are under way to finish. Keep it above `shutdownSeconds` in dogged.yaml (540).
    stop_grace_period: 10m
    # The shell's sandbox makes a user namespace and mounts its own /proc, which Docker's defaults forbid.
    security_opt:
      - no-new-privileges:true
      - seccomp=unconfined
      - apparmor=unconfined
      - systempaths=unconfined
    healthcheck: *healthz

  postgres:
    image: postgres:16.13-bookworm
    restart: unless-stopped
    command: [postgres, -c, max_connections=400]
    shm_size: 256mb
    environment:
      POSTGRES_USER: dogged
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new volume answers on the socket too.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, dogged]
      interval: 5s
      start_period: 60s

  temporal-schema:
    <<: *temporal-job
    command: [sh, /scripts/temporal-schema.sh]
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: '5432'
      SQL_USER: dogged
      SQL_PASSWORD: *password
    depends_on:
      postgres: { condition: service_healthy }

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    environment:
      DB: postgres12
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: dogged
      POSTGRES_PWD: *password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/config/dynamicconfig/dogged.yaml
      TEMPORAL_VERSION_CHECK_DISABLED: '1'
      LOG_LEVEL: warn
    volumes:
      - ./docker/temporal.yaml:/etc/temporal/config/dynamicconfig/dogged.yaml:ro
    # Temporal and its UI have no authentication, and a signal can approve a call.
    ports:
      - 127.0.0.1:7233:7233
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '7233']
      interval: 5s
      start_period: 60s
    depends_on:
      temporal-schema: { condition: service_completed_successfully }

  temporal-namespace:
    <<: *temporal-job
    command: [sh, /scripts/temporal-namespace.sh]
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    depends_on:
      temporal: { condition: service_healthy }

  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports:
      - 127.0.0.1:8233:8080
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, '8080']
      interval: 10s
      start_period: 30s
    depends_on:
      temporal: { condition: service_healthy }

volumes:
  home:
  workspace:
  postgres:
