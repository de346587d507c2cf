#!/bin/sh
# Writes new secrets for docker compose to .env, which must not exist yet.
set -euC
umask 077
secret() { od -An -N24 -tx1 /dev/urandom | tr -d ' \n'; }
printf 'REDIS_PASSWORD=%s\nVIEWFUSE_API_KEY=%s\n' "$(secret)" "$(secret)" > .env
echo "Wrote .env. VIEWFUSE_API_KEY in it is the admin key."
