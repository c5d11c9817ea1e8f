#!/bin/sh
# as-dependent.sh COMMAND...: runs it with the port's `dependents-link-flags`, which its own checks do not get.
set -eu
flags=$(sed -n '/^dependents-link-flags/,/^]/s/^ *"\(.*\)",$/\1/p' "$PORT_DIR/port.toml" | sed "s|\${PREFIX}|$PREFIX|")
LOONGSMITH_LINK_FLAGS="$flags" LOONGSMITH_PREFIXES=$PREFIX exec "$@"
