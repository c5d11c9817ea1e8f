#!/bin/sh
# Runs installed tests as `numpy.test()` does, which leaves out those that are marked slow.
exec "$RUNNER" "$PYTHON" -m pytest -q -p loongsmith_pytest -p no:cacheprovider --assert=plain -m 'not slow' \
    --rootdir "$PYTHONUSERBASE/lib/python3.13/site-packages" --pyargs "$@"
