# From the checkout's root:
#   docker build -f docker/Dockerfile --target cpu -t shiftlab:cpu .
#   docker build -f docker/Dockerfile --target cuda -t shiftlab:cuda .
FROM python:3.14.8-slim-bookworm AS base
# KubeRay's probes call wget. For resources.compile, torch calls g++ on a CPU and gcc, which comes with it, on a GPU.
RUN apt-get update && apt-get install -y --no-install-recommends g++ make wget \
    && useradd --create-home --uid 1000 shiftlab
WORKDIR /opt/shiftlab
COPY .python-version Makefile README.md pyproject.toml requirements.lock setup.cfg ./
COPY scripts scripts
COPY tune_specs tune_specs
COPY platform platform
ENV PATH=/opt/shiftlab/.venv/bin:$PATH PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1 UV_COMPILE_BYTECODE=1

FROM base AS cpu
RUN UV_TORCH_BACKEND=cpu make setup EXTRAS=all
USER 1000
WORKDIR /home/shiftlab
CMD ["shiftlab", "doctor"]

FROM base AS cuda
# PyPI's torch brings CUDA's libraries. NVIDIA's container toolkit mounts the driver, and with `graphics` its EGL.
RUN make setup EXTRAS=all
COPY docker/10_nvidia.json /usr/share/glvnd/egl_vendor.d/
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics
USER 1000
WORKDIR /home/shiftlab
CMD ["shiftlab", "doctor"]
