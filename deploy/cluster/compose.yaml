# A whole cluster on one machine, for trying out failover. docs/cluster-deployment.md has the steps.
name: crash

x-server: &server
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped
  # SIGTERM lets the round finish. With the default rules the longest takes 160 seconds.
  stop_grace_period: 180s
  ulimits:
    # A core dump would hold the key and the outcomes of future rounds.
    core: 0

x-node: &node
  <<: *server
  configs:
    - { source: settings, target: /etc/crash-server/crash-server.toml }
    - { source: postgres-url, target: /etc/crash-server/postgres.url }
  secrets:
    - { source: secrets-key, target: /etc/crash-server/secrets.key }
    - { source: admin-key, target: /etc/crash-server/admin.key }
  depends_on:
    nats: { condition: service_started }
    postgres-standby: { condition: service_healthy }

x-postgres: &postgres
  image: postgres:18
  restart: unless-stopped
  environment:
    PGDATA: /var/lib/postgresql/crash
    POSTGRES_USER: crash
    POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    PGPASSWORD: ${POSTGRES_PASSWORD:?}
  healthcheck:
    test: [CMD, pg_isready, --host=127.0.0.1, --username=crash]
    interval: 2s
    retries: 60

services:
  node-1:
    <<: *node
    command: serve --node-name node-1 --data /data --config /etc/crash-server/crash-server.toml --nats nats://nats:4222
    volumes: [node-1:/data]

  node-2:
    <<: *node
    command: serve --node-name node-2 --data /data --config /etc/crash-server/crash-server.toml --nats nats://nats:4222
    volumes: [node-2:/data]

  gateway:
    <<: *server
    command: gateway --config /etc/crash-server/crash-server.toml --nats nats://nats:4222
    configs:
      - { source: settings, target: /etc/crash-server/crash-server.toml }
    ports: ["127.0.0.1:8080:8080"]
    depends_on: [nats]

  admin-proxy:
    image: haproxy:lts
    restart: unless-stopped
    environment: { NODE_1: "node-1:8081", NODE_2: "node-2:8081" }
    configs:
      - { source: haproxy, target: /usr/local/etc/haproxy/haproxy.cfg }
    ports: ["127.0.0.1:8081:8081"]

  nats:
    image: nats:2
    restart: unless-stopped

  postgres-primary:
    <<: *postgres
    configs:
      - { source: replication-setup, target: /docker-entrypoint-initdb.d/replication.sh }
    volumes: [postgres-primary:/var/lib/postgresql]

  postgres-standby:
    <<: *postgres
    user: postgres
    entrypoint: [sh, -ec]
    command:
      - |
        [ -s "$$PGDATA/PG_VERSION" ] || pg_basebackup -h postgres-primary -U crash -D "$$PGDATA" -R -c fast
        exec postgres
    volumes: [postgres-standby:/var/lib/postgresql]
    depends_on:
      postgres-primary: { condition: service_healthy }

configs:
  settings: { file: crash-server.toml }
  haproxy: { file: haproxy.cfg }
  postgres-url:
    content: postgresql://crash:${POSTGRES_PASSWORD:?}@postgres-primary,postgres-standby/crash
  # Not a command-line option: the image's own setup would then wait for the standby.
  replication-setup:
    content: |
      echo "host replication crash all scram-sha-256" >> "$$PGDATA/pg_hba.conf"
      echo "synchronous_standby_names = '*'" >> "$$PGDATA/postgresql.conf"
      echo "wal_keep_size = 1GB" >> "$$PGDATA/postgresql.conf"

secrets:
  secrets-key: { environment: SECRETS_KEY }
  admin-key: { environment: ADMIN_KEY }

volumes:
  node-1:
  node-2:
  postgres-primary:
  postgres-standby:
