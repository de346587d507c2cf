# First run `sh docker/write-env.sh`. Further VIEWFUSE_* and AWS_* settings go in the .env that it writes.
name: viewfuse

x-viewfuse: &viewfuse
  restart: unless-stopped
  init: true
  env_file: .env
  environment:
    VIEWFUSE_REDIS_URL: redis://:${REDIS_PASSWORD:?run sh docker/write-env.sh}@redis:6379/0
    VIEWFUSE_API_KEY: ${VIEWFUSE_API_KEY:?run sh docker/write-env.sh}
    VIEWFUSE_DATA_DIR: /data
  volumes:
    - files:/data
  depends_on:
    redis:
      condition: service_healthy
  stop_grace_period: 30s

x-worker-health: &worker-health
  test: ["CMD", "viewfuse", "health", "worker"]
  interval: 30s
  timeout: 15s
  start_period: 120s

services:
  redis:
    image: redis:8
    restart: unless-stopped
    command:
      - redis-server
      - --requirepass
      - ${REDIS_PASSWORD:?run sh docker/write-env.sh}
      - --appendonly
      - "yes"
      - --save
      - ""
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes:
      - redis:/data
    healthcheck:
      test: ["CMD-SHELL", "redis-cli ping | grep -q PONG"]
      interval: 5s
      timeout: 3s
      start_period: 60s

  api:
    <<: *viewfuse
    build: { context: ., dockerfile: docker/Dockerfile, target: api }
    command: ["viewfuse", "api", "--host", "0.0.0.0", "--port", "8000"]
    # Keys travel in the clear without TLS, so other machines come through a proxy: see docker/Caddyfile.
    ports:
      - 127.0.0.1:${VIEWFUSE_PUBLISHED_PORT:-8000}:8000
    healthcheck:
      test: ["CMD", "viewfuse", "health", "api"]
      interval: 15s
      timeout: 10s
      start_period: 30s

  worker:
    <<: *viewfuse
    build: { context: ., dockerfile: docker/Dockerfile, target: worker }
    command: ["viewfuse", "worker"]
    healthcheck: *worker-health

  gpu-worker:
    <<: *viewfuse
    profiles: [gpu]
    build: { context: ., dockerfile: docker/Dockerfile, target: gpu-worker }
    command: ["viewfuse", "worker", "--device", "cuda"]
    healthcheck: *worker-health
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }

volumes:
  files:
  redis:
