#!/usr/bin/env bash
# Builds the Dockerfile and calls the running result, with no Docker engine and no registry.
# Run it as root on Debian, with buildah, debootstrap and curl. It uses port 8000 on loopback.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp -d)
chmod 755 "$work"
server=
trap '[[ -z $server ]] || kill "$server" 2>/dev/null; wait; rm -rf "$work"' EXIT
export BUILDAH_ISOLATION=chroot
buildah() { command buildah --storage-driver vfs --root "$work/images" --runroot "$work/run" "$@"; }
setting() { buildah inspect --type image incident-log | python3 -c "import json, sys; print(*json.load(sys.stdin)['Docker']['config']$1, sep='\n')"; }

debootstrap --variant=minbase --include=python3,python3-venv,ca-certificates bookworm "$work/base" >/dev/null
base=$(buildah from scratch)
buildah add --quiet "$base" "$work/base" / >/dev/null
buildah config --env PATH=/usr/sbin:/usr/bin:/sbin:/bin "$base"
buildah commit --quiet --rm "$base" base >/dev/null
# The host's certificates are there for the build alone, in case its package index has a private CA.
buildah build --quiet --format docker --build-arg BASE=localhost/base \
    --volume /etc/ssl/certs/ca-certificates.crt:/etc/ssl/certs/ca-certificates.crt:ro --tag incident-log .

container=$(buildah from incident-log)
install -d -o 10001 -m 700 "$work/data"
inside() { buildah run --volume "$work/data:/data" "$container" -- "$@"; }
mapfile -t entrypoint < <(setting "['Entrypoint']")
mapfile -t health < <(setting "['Healthcheck']['Test'][1:]")
[[ $(inside id -u) == 10001 ]]
if inside "${health[@]}" 2>/dev/null; then echo "Something else answers on port 8000." >&2; exit 1; fi

inside "${entrypoint[@]}" serve >"$work/log" 2>&1 &
running=$!
for _ in {1..60}; do inside "${health[@]}" 2>/dev/null && break || sleep 1; done
server=$(grep -oP 'Started server process \[\K\d+' "$work/log")
curl --silent --fail http://127.0.0.1:8000/mcp \
    --header "Authorization: Bearer $(inside "${entrypoint[@]}" token --subject check)" \
    --header 'Accept: application/json, text/event-stream' \
    --json '{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"open_incident","arguments":{"title":"In the image"}}}' |
    grep -q '"id":"INC-1"'
kill -TERM "$server"
server=
wait "$running"
inside "${entrypoint[@]}" list | grep 'In the image'
echo "The image builds, serves as a plain user, passes its health check, stops cleanly and keeps its data."
