# One image for the scheduler, the workers, MLflow and the sweep. Build it from the project's root.
FROM python:3.12-slim AS build
COPY pyproject.toml README.md /source/
COPY gridsearch /source/gridsearch
# bokeh draws Dask's dashboard.
RUN python -m venv /opt/gridsearch && /opt/gridsearch/bin/pip install --no-cache-dir "/source[formats,postgres]" bokeh

FROM python:3.12-slim
RUN useradd --create-home --uid 1000 gridsearch \
    && install -d -o gridsearch -g gridsearch /results /results/mlartifacts /data /kernels
COPY --from=build /opt/gridsearch /opt/gridsearch
COPY docker/bin/ /opt/gridsearch/bin/
ENV PATH=/opt/gridsearch/bin:$PATH \
    NUMBA_CACHE_DIR=/kernels \
    GRIDSEARCH_DATA=/data \
    MLFLOW_DISABLE_TELEMETRY=true \
    PYTHONUNBUFFERED=1
USER 1000
WORKDIR /home/gridsearch
# Compile the kernels now, so that no worker has to.
COPY docker/warm.toml .
RUN gridsearch permute warm.toml -n 1 --out /tmp/warm --no-track && rm -r /tmp/warm
CMD ["gridsearch", "--help"]
