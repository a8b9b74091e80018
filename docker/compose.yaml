# A Dask cluster, MLflow on PostgreSQL, and a sweep that runs once. See docs/clusters.md.
name: gridsearch

x-gridsearch: &gridsearch
  image: gridsearch:local
  pull_policy: never
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-password: &password ${POSTGRES_PASSWORD:?choose a password and put POSTGRES_PASSWORD in docker/.env}

x-patience: &patience
  interval: 5s
  timeout: 5s
  retries: 5
  start_period: 120s

services:
  # Whoever reaches the scheduler can run code on the workers, so it publishes no port.
  scheduler:
    <<: *gridsearch
    build: { context: .., dockerfile: docker/Dockerfile }
    command: dask scheduler --port 8786 --no-dashboard --dashboard-address 127.0.0.1:8787
    networks: [cluster]
    restart: unless-stopped
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8787/health')"]

  worker:
    <<: *gridsearch
    command: >-
      dask worker tcp://scheduler:8786 --nworkers ${WORKER_CORES:-1} --nthreads 1
      --no-dashboard --dashboard-address 127.0.0.1:8790
    deploy: { replicas: 2 }
    networks: [cluster]
    restart: unless-stopped
    depends_on: { scheduler: { condition: service_healthy } }
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8790/health')"]

  postgres:
    image: postgres:17-alpine
    environment: { POSTGRES_USER: mlflow, POSTGRES_PASSWORD: *password }
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [database]
    shm_size: 256m
    restart: unless-stopped
    healthcheck:
      <<: *patience
      test: [CMD, pg_isready, -q, -h, 127.0.0.1, -U, mlflow]

  mlflow:
    <<: *gridsearch
    command: >-
      mlflow server --host 0.0.0.0 --port 5000 --workers 1 --allowed-hosts localhost:*,127.0.0.1:*
      --backend-store-uri postgresql+psycopg://mlflow@postgres/mlflow
      --no-serve-artifacts --default-artifact-root /results/mlartifacts
    environment:
      PGPASSWORD: *password
      MLFLOW_DISABLE_TELEMETRY: "true"
      MLFLOW_MODEL_CATALOG_URI: ""
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    ports: ["127.0.0.1:${MLFLOW_PORT:-5000}:5000"]
    volumes: ["artifacts:/results/mlartifacts"]
    networks: [database, browser]
    restart: unless-stopped
    depends_on: { postgres: { condition: service_healthy } }
    healthcheck:
      <<: *patience
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:5000/health')"]

  # It writes to the database itself, which is many times faster than through the server.
  sweep:
    <<: *gridsearch
    command: gridsearch run /experiments/${EXPERIMENT:-quickstart.toml} --out /results --scheduler tcp://scheduler:8786
    environment:
      PGPASSWORD: *password
      MLFLOW_TRACKING_URI: postgresql+psycopg://mlflow@postgres/mlflow
    volumes:
      - ${EXPERIMENTS:-../experiments}:/experiments:ro
      - results:/results
      - artifacts:/results/mlartifacts
      - data:/data
    networks: [cluster, database, downloads]
    restart: "no"
    depends_on:
      mlflow: { condition: service_healthy }
      worker: { condition: service_healthy }

networks:
  cluster: { internal: true }
  database: { internal: true }
  browser: {}
  downloads: {}

volumes:
  artifacts: {}
  data: {}
  database: {}
  results: {}
