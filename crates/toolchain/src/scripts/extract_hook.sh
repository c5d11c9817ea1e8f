#!/bin/sh
# mmdebstrap's own mounts need more ids than the one that this namespace has. The argument is the new root.
mount --rbind /dev "$1/dev" && mount --rbind /proc "$1/proc"
