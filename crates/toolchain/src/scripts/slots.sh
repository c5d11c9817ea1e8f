# shellcheck shell=sh
# Holds `--jobs` against a build that ignores it. The compiler inherits the lock, which ends with it.
case " $* " in
*' - '* | *' /dev/stdin '*) ;; # It may be waiting for another compiler, which needs the turn.
*)
    if [ -n "${LOONGSMITH_SLOTS-}" ]; then
        # Only the first in the queue polls.
        exec 8>/tmp/.loongsmith-queue
        flock 8 || exit
        loongsmith_slot=0
        while :; do
            loongsmith_slot=$((loongsmith_slot + 1))
            exec 9>"/tmp/.loongsmith-slot-$loongsmith_slot"
            flock -n 9 && break
            [ "$loongsmith_slot" -lt "$LOONGSMITH_SLOTS" ] || { loongsmith_slot=0 && sleep 0.02; }
        done
        exec 8>&-
        # A compiler that this one starts shares its turn.
        unset LOONGSMITH_SLOTS
        case " $* " in *' -flto='*)
            for loongsmith_word; do
                shift
                case $loongsmith_word in -flto=*) loongsmith_word=-flto=1 ;; esac
                set -- "$@" "$loongsmith_word"
            done
            ;;
        esac
    fi
    ;;
esac
