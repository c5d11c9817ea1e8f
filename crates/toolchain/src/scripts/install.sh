#!/bin/sh
# Runs in a copy of the base root. The arguments are exact versions from the repository in /tmp.
set -e
# No package may start its daemon. The old file may be a hard link into the base root.
rm -f /usr/sbin/policy-rc.d
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d
apt-get -qq update
apt-get install -y --no-install-recommends --no-remove "$@"
apt-get clean
rm -rf /var/lib/apt/lists/* /var/log/apt /var/log/*.log /var/lib/dpkg/*-old
