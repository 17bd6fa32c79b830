# The whole system on one machine, with a model trained on generated notes. See docs/deployment.md.
name: exaudit

x-confined: &confined
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-exaudit: &exaudit
  <<: *confined
  build: {context: ., dockerfile: deploy/Dockerfile, target: serving}
  user: "10001"
  init: true
  read_only: true
  tmpfs: [/tmp]

x-server: &server
  <<: *exaudit
  restart: unless-stopped
  stop_grace_period: 30s
  healthcheck:
    # Docker passes the host's proxy variables into containers, so every health check turns proxies off.
    test:
      - CMD
      - python3
      - -c
      - "import urllib.request as u; u.build_opener(u.ProxyHandler({})).open('http://127.0.0.1:9464/readyz', timeout=3)"
    interval: 5s
    start_period: 60s

x-database: &database
  EXAUDIT_SECRETS_DIR: /secrets/exaudit
  EXAUDIT_DATABASE_URL: postgresql://exaudit@postgres:5432/exaudit
  # For sign-in with work accounts; see docs/sign-in.md.
  # EXAUDIT_OIDC_ISSUER: https://login.example.org
  # EXAUDIT_OIDC_CLIENT_ID: exaudit-console
  # EXAUDIT_OIDC_AUDIENCE: exaudit
  # EXAUDIT_OIDC_GROUP_RIGHTS: coders=score,exemplars,review;coding-leads=score,exemplars,review,lead,admin

x-stores: &stores
  <<: *database
  EXAUDIT_QDRANT_URL: http://qdrant
  EXAUDIT_QDRANT_GRPC_PORT: "6334"
  EXAUDIT_REDIS_URL: redis://redis:6379

services:
  secrets:
    <<: *exaudit
    command: [sh, /setup/make-secrets.sh, /secrets]
    volumes:
      - ./deploy/compose:/setup:ro
      - exaudit-secrets:/secrets/exaudit
      - postgres-secrets:/secrets/postgres
      - qdrant-secrets:/secrets/qdrant
      - redis-secrets:/secrets/redis
      - grafana-secrets:/secrets/grafana

  postgres:
    <<: *confined
    image: postgres:17.6-bookworm
    user: "999"
    restart: unless-stopped
    environment:
      POSTGRES_USER: exaudit
      POSTGRES_PASSWORD_FILE: /secrets/postgres/password
    volumes:
      - postgres:/var/lib/postgresql/data
      - postgres-secrets:/secrets/postgres:ro
    healthcheck:
      # Over TCP, since the server that sets up a new database listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=exaudit]
      interval: 5s
      start_period: 60s
    depends_on:
      secrets: {condition: service_completed_successfully}

  qdrant:
    <<: *confined
    image: qdrant/qdrant:v1.20.0-unprivileged
    user: "1000"
    restart: unless-stopped
    entrypoint: [bash, -ec, 'QDRANT__SERVICE__API_KEY=$$(cat /secrets/qdrant/api_key); export QDRANT__SERVICE__API_KEY; exec ./entrypoint.sh']
    environment:
      QDRANT__TELEMETRY_DISABLED: "true"
      QDRANT__SERVICE__ENABLE_CORS: "false"
      QDRANT__SERVICE__ENABLE_SNAPSHOT_URL_RECOVERY: "false"
    volumes:
      - qdrant:/qdrant/storage
      - qdrant-secrets:/secrets/qdrant:ro
    healthcheck:
      # The image has bash, and no curl.
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/6334"]
      interval: 5s
      start_period: 60s
    depends_on:
      secrets: {condition: service_completed_successfully}

  redis:
    <<: *confined
    image: redis:7.4.6-bookworm
    user: "999"
    restart: unless-stopped
    # Jobs must survive a restart, and only the cache, whose keys have lifetimes, may be evicted.
    command:
      - sh
      - -ec
      - >-
        password=$$(cat /secrets/redis/password);
        exec redis-server --bind 0.0.0.0 --port 6379 --dir /data --requirepass "$$password"
        --appendonly yes --appendfsync always --save "" --maxmemory 256mb --maxmemory-policy volatile-lru
    volumes:
      - redis:/data
      - redis-secrets:/secrets/redis:ro
    healthcheck:
      test: [CMD, sh, -c, "REDISCLI_AUTH=$$(cat /secrets/redis/password) redis-cli -p 6379 ping | grep -q PONG"]
      interval: 5s
    depends_on:
      secrets: {condition: service_completed_successfully}

  trainer:
    <<: *exaudit
    build: {context: ., dockerfile: deploy/Dockerfile, target: trainer}
    command: [sh, /setup/prepare-demo.sh, /data/demo]
    environment: *stores
    volumes:
      - ./deploy/compose:/setup:ro
      - data:/data
      - exaudit-secrets:/secrets/exaudit
    depends_on:
      postgres: {condition: service_healthy}
      qdrant: {condition: service_healthy}
      redis: {condition: service_healthy}

  inference:
    <<: *server
    command: [exaudit, serve, /data/demo/model, --role=inference, --host=0.0.0.0, --port=50051, --metrics-port=9464]
    ports: ["127.0.0.1:50051:50051"]
    environment: *database
    volumes:
      - data:/data:ro
      - exaudit-secrets:/secrets/exaudit:ro
    depends_on:
      trainer: {condition: service_completed_successfully}

  audit:
    <<: *server
    command: [exaudit, serve, /data/demo/model, --role=audit, --host=0.0.0.0, --port=50052, --metrics-port=9464]
    ports: ["127.0.0.1:50052:50052"]
    environment:
      <<: *stores
      EXAUDIT_INFERENCE_ADDRESS: inference:50051
    volumes:
      - data:/data:ro
      - exaudit-secrets:/secrets/exaudit:ro
    depends_on:
      inference: {condition: service_healthy}

  worker:
    <<: *server
    command: [exaudit, serve, /data/demo/model, --role=worker, --host=0.0.0.0, --port=50053, --metrics-port=9464]
    ports: ["127.0.0.1:50053:50053"]
    environment:
      <<: *stores
      EXAUDIT_DATA_DIR: /data/demo/notes
    volumes:
      - ./deploy/compose:/setup:ro
      - data:/data:ro
      - exaudit-secrets:/secrets/exaudit:ro
    depends_on:
      trainer: {condition: service_completed_successfully}

  console:
    <<: *server
    command: [exaudit, serve, /data/demo/model, --role=console, --host=0.0.0.0, --port=50054, --http-port=8080, --metrics-port=9464]
    ports: ["127.0.0.1:8080:8080"]
    environment:
      <<: *stores
      EXAUDIT_INFERENCE_ADDRESS: inference:50051
    volumes:
      - data:/data:ro
      - exaudit-secrets:/secrets/exaudit:ro
    depends_on:
      inference: {condition: service_healthy}

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    user: "65534"
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", --spider, "http://127.0.0.1:9090/-/ready"]
      interval: 5s

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.1
    user: "472"
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/grafana/password
      GF_SECURITY_DISABLE_GRAVATAR: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
      - grafana-secrets:/secrets/grafana:ro
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", --spider, "http://127.0.0.1:3000/api/health"]
      interval: 5s
      start_period: 60s
    depends_on:
      secrets: {condition: service_completed_successfully}

volumes:
  data:
  postgres:
  qdrant:
  redis:
  prometheus:
  grafana:
  exaudit-secrets:
  postgres-secrets:
  qdrant-secrets:
  redis-secrets:
  grafana-secrets:
