# The same shape as run.js, on Linux. It shares the host's loopback, so that a browser and the services agree on the
# provider's address. Set COUNTERSIGN_DATA_KEYS, SSO_SECRET, BILLING_URL and BILLING_KEY, then: docker compose up
x-countersign: &countersign
  build: { context: ../.., dockerfile: examples/production/Dockerfile }
  network_mode: host
  stop_grace_period: 2m
x-environment: &environment
  TEMPORAL_ADDRESS: 127.0.0.1:7233
  TEMPORAL_NAMESPACE: countersign
  COUNTERSIGN_STORE: postgres://countersign:store-password@127.0.0.1/countersign
  COUNTERSIGN_DATA_KEYS: '${COUNTERSIGN_DATA_KEYS:?make one with openssl rand -base64 32}'
x-worker: &worker
  <<: *countersign
  depends_on: { setup: { condition: service_completed_successfully } }
  environment: { <<: *environment, BILLING_URL: '${BILLING_URL:?}', BILLING_KEY: '${BILLING_KEY:?}' }
  volumes: ['worker-keys:/data/keys:ro']

services:
  postgres:
    image: postgres:17
    network_mode: host
    command: -c listen_addresses=127.0.0.1
    environment: { POSTGRES_USER: countersign, POSTGRES_PASSWORD: store-password }
    volumes: ['store:/var/lib/postgresql/data']
    healthcheck: { test: pg_isready -h 127.0.0.1, interval: 2s }
  temporal:
    image: temporalio/temporal
    network_mode: host
    user: root
    command: server start-dev --db-filename /data/temporal.db --sqlite-pragma journal_mode=WAL --sqlite-pragma synchronous=2
    volumes: ['histories:/data']
    healthcheck: { test: temporal operator cluster health, interval: 2s }
  provider:
    build: { context: ../.., dockerfile: examples/production/Dockerfile, target: build }
    network_mode: host
    command: node examples/production/provider.js 7790 http://127.0.0.1:7780
    environment: { SSO_SECRET: '${SSO_SECRET:?}' }
  setup:
    <<: *countersign
    user: root
    depends_on: { postgres: { condition: service_healthy }, temporal: { condition: service_healthy } }
    environment: *environment
    volumes: ['admin:/data', 'worker-keys:/worker', 'gateway-keys:/gateway']
    entrypoint: [sh, -ec]
    command:
      - |
        countersign init
        cp /app/examples/production/countersign.yaml /data
        countersign namespace prepare
        countersign key encrypt
        countersign config push
        countersign principal add agent --role support --no-key
        countersign index rebuild
        install -o node -m 600 /data/keys/engine.json /worker
        install -o node -m 600 /data/keys/gateway.json /gateway
  gateway-role:
    image: postgres:17
    network_mode: host
    depends_on: { setup: { condition: service_completed_successfully } }
    volumes: ['./gateway-role.sql:/role.sql:ro']
    command: psql postgres://countersign:store-password@127.0.0.1/countersign -f /role.sql
  worker-1: { <<: *worker, command: worker --metrics-port 9464 }
  worker-2: { <<: *worker, command: worker --metrics-port 9465 }
  gateway:
    <<: *countersign
    command: gateway
    depends_on: { gateway-role: { condition: service_completed_successfully } }
    environment:
      <<: *environment
      COUNTERSIGN_STORE: postgres://gateway:gateway-password@127.0.0.1/countersign
      SSO_SECRET: '${SSO_SECRET:?}'
    volumes: ['gateway-keys:/data/keys:ro']
  prometheus:
    image: prom/prometheus
    network_mode: host
    command: --config.file=/etc/prometheus/prometheus.yml --web.listen-address=127.0.0.1:9090
    volumes: ['./prometheus.yml:/etc/prometheus/prometheus.yml:ro', './alerts.yml:/etc/prometheus/alerts.yml:ro']

volumes: { store: {}, histories: {}, admin: {}, worker-keys: {}, gateway-keys: {} }
