#!/bin/bash
# Packs what `python -m benchmarks.gpu` needs beside torch and NumPy, for an x86-64 Linux machine with no network.
#   scripts/pack_for_gpu.sh [PYTHON_VERSION]      writes build/gpu-packages.tar.xz
set -euo pipefail
cd "$(dirname "$0")/.."
packages=$(mktemp -d)
trap 'rm -rf "$packages"' EXIT

.venv/bin/pip install --quiet --disable-pip-version-check --no-deps --no-compile --only-binary=:all: \
    --target "$packages" --python-version "${1:-3.12}" -c requirements.lock \
    --platform manylinux_2_28_x86_64 --platform manylinux_2_27_x86_64 --platform manylinux2014_x86_64 \
    absl-py annotated-types cloudpickle dm-env dm_control Farama-Notifications gymnasium lxml mujoco mujoco-core optree \
    pillow platformdirs pydantic pydantic_core PyOpenGL pyparsing safetensors scipy tqdm typing-inspection

# Meshes of other tasks and the libraries' own tests make up most of their size.
rm -rf "$packages"/dm_control/{locomotion,third_party,suite/dog_assets} "$packages"/OpenGL/DLLS
find "$packages" -type d -name tests -prune -exec rm -rf {} +
mkdir -p build
tar -C "$packages" -cf - . | xz -3 -T0 > build/gpu-packages.tar.xz
du -h build/gpu-packages.tar.xz
