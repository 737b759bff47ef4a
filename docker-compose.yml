# echo "POSTGRES_PASSWORD=$(openssl rand -hex 24)" > .env
# docker compose up -d                                    one Postgres, served on port 8080
# docker compose --profile citus up -d edgewatch-citus    a coordinator and two workers, served on port 8081
name: edgewatch

x-password: &password ${POSTGRES_PASSWORD:?there is no default; put a password in .env}

x-postgres: &postgres
  restart: unless-stopped
  shm_size: 256m
  environment:
    POSTGRES_USER: edgewatch
    POSTGRES_PASSWORD: *password
    # Citus nodes sign in to each other with this.
    PGPASSWORD: *password
  healthcheck:
    # Over TCP, which stays closed while the image is still setting the database up.
    test: [CMD, pg_isready, --host, 127.0.0.1, --username, edgewatch]
    interval: 2s
    timeout: 5s
    retries: 60

x-citus: &citus
  <<: *postgres
  image: citusdata/citus:13.2.0
  # Finishes a commit that a crash interrupted within a second, rather than a minute.
  command: [postgres, -c, citus.recover_2pc_interval=1s]
  profiles: [citus]

x-edgewatch: &edgewatch
  build: .
  restart: unless-stopped
  stop_grace_period: 20s
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-settings: &settings
  PGPASSWORD: *password
  EDGEWATCH_ADMIN_KEY: ${EDGEWATCH_ADMIN_KEY:-}
  EDGEWATCH_PUBLIC_URL: ${EDGEWATCH_PUBLIC_URL:-}

services:
  postgres:
    <<: *postgres
    image: postgres:17
    volumes: ["postgres:/var/lib/postgresql/data"]

  edgewatch:
    <<: *edgewatch
    environment:
      <<: *settings
      DATABASE_URL: postgres://edgewatch@postgres/edgewatch
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["edgewatch:/var/lib/edgewatch"]
    depends_on:
      postgres: { condition: service_healthy }

  coordinator:
    <<: *citus
    volumes: ["coordinator:/var/lib/postgresql/data"]

  worker-1:
    <<: *citus
    volumes: ["worker-1:/var/lib/postgresql/data"]

  worker-2:
    <<: *citus
    volumes: ["worker-2:/var/lib/postgresql/data"]

  distribute:
    <<: *edgewatch
    profiles: [citus]
    restart: "no"
    command: [citus, --coordinator, coordinator, --worker, worker-1, --worker, worker-2]
    environment: &citus-settings
      <<: *settings
      DATABASE_URL: postgres://edgewatch@coordinator/edgewatch
      EDGEWATCH_PUBLIC_URL: ${EDGEWATCH_PUBLIC_URL:-http://127.0.0.1:8081}
    depends_on:
      coordinator: { condition: service_healthy }
      worker-1: { condition: service_healthy }
      worker-2: { condition: service_healthy }

  edgewatch-citus:
    <<: *edgewatch
    profiles: [citus]
    environment: *citus-settings
    ports: ["127.0.0.1:8081:8080"]
    volumes: ["edgewatch-citus:/var/lib/edgewatch"]
    depends_on:
      distribute: { condition: service_completed_successfully }

volumes:
  postgres:
  edgewatch:
  coordinator:
  worker-1:
  worker-2:
  edgewatch-citus:
