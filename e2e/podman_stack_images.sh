#!/usr/bin/env bash
# Builds stand-ins for the two images of examples/stack from Debian's PostgreSQL and PHP, in the current folder.
# They keep what the example relies on: the users, the variables, the volume and the stop signal.
# usage: podman_stack_images.sh POSTGRES_IMAGE PHP_IMAGE
set -euo pipefail

# fill ROOT PROGRAM... copies busybox, and the programs with the libraries that they need.
fill() {
  local root=$1
  shift
  mkdir -p "$root"/{bin,etc} && mkdir -m 1777 "$root/tmp"
  cp "$(command -v busybox)" "$root/bin/"
  for name in $(busybox --list | grep -vx busybox); do ln -s busybox "$root/bin/$name"; done
  { printf '%s\n' "$@" && ldd "$@" | grep -oP '^\s.*?\K/\S+'; } | sort -u | xargs cp -L --parents -t "$root"
  printf '%s\n' root:x:0:0::/:/bin/sh www-data:x:33:33::/:/bin/sh postgres:x:999:999::/:/bin/sh >"$root/etc/passwd"
  echo 'hosts: files dns' >"$root/etc/nsswitch.conf"
}

# import ROOT IMAGE INSTRUCTION... never takes the name from an image that it didn't build.
import() {
  local root=$1 image=$2
  shift 2
  if podman image exists "$image" && [[ $(podman image inspect --format '{{.Labels.test}}' "$image") != syncd ]]; then
    echo "$image exists; give it another name while the test runs" >&2
    exit 1
  fi
  tar -C "$root" -c . | podman import -q --change 'LABEL test=syncd' "${@/#/--change=}" - "$image"
}

postgres=$(printf '%s\n' /usr/lib/postgresql/* | sort -V | tail -n 1)
fill postgres "$postgres"/bin/{postgres,initdb,psql,pg_isready,pg_dump,pg_restore} "$postgres"/lib/{plpgsql,dict_snowball}.so
cp -rL --parents "/usr/share/postgresql/${postgres##*/}" /usr/share/zoneinfo/{UTC,Etc} postgres/
install -d -m 1777 postgres/var/run/postgresql postgres/var/lib/postgresql/data
cat >postgres/bin/start <<'END'
#!/bin/sh -e
if [ "$(id -u)" = 0 ]; then
  mkdir -p "$PGDATA" && chown postgres "$PGDATA"
  exec start-stop-daemon -S -c 999:999 -x /bin/start
fi
if [ ! -e "$PGDATA/PG_VERSION" ]; then
  echo "$POSTGRES_PASSWORD" | initdb --no-sync --username="$POSTGRES_USER" --pwfile=/dev/stdin
  echo "CREATE DATABASE $POSTGRES_DB" | postgres --single postgres
  echo 'host all all all scram-sha-256' >>"$PGDATA/pg_hba.conf"
fi
exec postgres -c 'listen_addresses=*'
END
chmod +x postgres/bin/start
import postgres "$1" "ENV PATH=$postgres/bin:/bin" 'ENTRYPOINT ["start"]' 'VOLUME /var/lib/postgresql/data' 'STOPSIGNAL SIGINT'

extensions=$(php -r 'echo PHP_EXTENSION_DIR;')
fill php /usr/bin/php "$extensions"/{pdo,pdo_pgsql}.so
cp -rL --parents /usr/share/zoneinfo/UTC php/
printf 'extension=%s\n' pdo pdo_pgsql >php/etc/php.ini
import php "$2" 'ENV PATH=/usr/bin:/bin' 'ENV PHPRC=/etc' 'USER www-data'
