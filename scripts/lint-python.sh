#!/usr/bin/env bash
# Runs ruff on all Python in the repository, and mypy --strict on all of it that is not test data.
set -euo pipefail
cd "$(dirname "$0")/.."
venv=$(scripts/venv.sh lint ruff==0.17.8 mypy==2.5.0 pydantic==2.14.4 numpy==2.4.6)
mapfile -t files < <(git ls-files --cached --others --exclude-standard '*.py')
status=0
"$venv/bin/ruff" check --no-cache --output-format concise "${files[@]}" || status=1

# Adapters share the name adapter.py, so each folder is checked by itself.
mapfile -t folders < <(printf '%s\n' "${files[@]}" | grep -v '/testdata/' | xargs -n1 dirname | sort -u)
for folder in "${folders[@]}"; do
  "$venv/bin/mypy" --config-file mypy.ini --cache-dir "$venv/cache/$folder" --no-error-summary "$folder"/*.py || status=1
done
exit $status
