#!/bin/sh
# $RUNNER on a machine that needs no emulator.
exec "$@"
