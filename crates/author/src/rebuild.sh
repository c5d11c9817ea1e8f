#!/bin/sh
# Runs the step that `loongsmith shell` entered. loongsmith takes a snapshot before and after it, so that the step's
# work is not taken for the user's edits.
here=${0%/*}
exec 6>"$here/request" 7<"$here/reply"
tell() { echo "$1" >&6 && read -r _ <&7; }

trap 'tell end' EXIT
trap 'exit 130' HUP INT TERM
tell begin
sh "$here/step" 6>&- 7<&-
