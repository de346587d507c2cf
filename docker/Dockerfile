# Targets: api (no torch), worker (torch for the CPU) and gpu-worker (torch with its own CUDA libraries).
FROM python:3.11-slim-bookworm AS source
WORKDIR /src
COPY . .

FROM source AS api-venv
RUN sh docker/install.sh /opt/venv

FROM source AS worker-venv
RUN TORCH_INDEX=https://download.pytorch.org/whl/cpu sh docker/install.sh /opt/venv torch

FROM source AS gpu-worker-venv
RUN sh docker/install.sh /opt/venv torch

FROM python:3.11-slim-bookworm AS runtime
RUN useradd --uid 10001 --create-home viewfuse && install -d -o viewfuse -m 700 /data
# The code is read-only here, so numba keeps what it compiles beside the data.
ENV PATH=/opt/venv/bin:$PATH VIEWFUSE_DATA_DIR=/data NUMBA_CACHE_DIR=/data/numba
USER 10001
WORKDIR /data

FROM runtime AS api
COPY --from=api-venv /opt/venv /opt/venv
EXPOSE 8000
CMD ["viewfuse", "api", "--host", "0.0.0.0"]

FROM runtime AS worker
COPY --from=worker-venv /opt/venv /opt/venv
CMD ["viewfuse", "worker"]

FROM runtime AS gpu-worker
COPY --from=gpu-worker-venv /opt/venv /opt/venv
CMD ["viewfuse", "worker", "--device", "cuda"]
