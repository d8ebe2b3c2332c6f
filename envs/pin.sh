#!/usr/bin/env bash
# Rewrites the pins from pyproject.toml. Needs uv.
set -euo pipefail
cd "$(dirname "$0")/.."

python=$(cat .python-version)

pin() {
    # pip picks the GPU packages itself; pinned, they would be installed beside a CPU build.
    uv pip compile pyproject.toml --universal --python-version "$python" --no-header \
        --no-annotate --quiet "$@" | grep -Ev '^(nvidia-|cuda-|triton)'
}

pin --extra slurm > envs/requirements.txt
pin --extra slurm --extra dev --constraint envs/requirements.txt |
    grep -vxFf envs/requirements.txt > envs/requirements-dev.txt

# Snakemake copies this file elsewhere, so it cannot point at requirements.txt.
{
    echo "# For \`snakemake --sdm conda\`. Written by pin.sh."
    printf 'channels: [conda-forge]\ndependencies:\n  - python=%s\n  - pip\n  - pip:\n' "$python"
    sed 's/.*/      - "&"/' envs/requirements.txt
} > envs/environment.yaml
