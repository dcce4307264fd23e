#!/bin/sh
# Run a command with an empty environment, in a network namespace that has only loopback.
set -eu
[ "$(id -u)" = 0 ] && as_root= || as_root=--map-root-user
exec unshare --net $as_root env -i \
  PATH="$(dirname "$(command -v node)"):/usr/bin:/bin:/usr/sbin:/sbin" LANG=C.UTF-8 \
  sh -c 'ip link set lo up && exec "$@"' sh "$@"
