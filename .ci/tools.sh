# shellcheck shell=bash
# Installs what the checks need beyond Go and git, and puts it on the PATH.

step() { printf '\n== %s\n' "$1"; }

step "Tools"
tools=${OFFICED_TOOLS:-$PWD/.ci/cache/tools}
if [ ! -x "$tools/bin/golangci-lint" ]; then
  micromamba create --yes --quiet --prefix "$tools" --channel conda-forge golangci-lint=2.12 nodejs=24
fi
export PATH="$tools/bin:$PATH"

if ! command -v chromium >/dev/null; then
  sudo=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo apt-get update -qq
  DEBIAN_FRONTEND=noninteractive $sudo apt-get install -y -qq --no-install-recommends chromium >/dev/null
fi

(cd internal/e2e && npm ci --no-audit --no-fund --loglevel=error)
