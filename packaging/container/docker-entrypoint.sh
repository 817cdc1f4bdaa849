#!/bin/sh
# Takes the same arguments as the entry point of the redis image.
set -eu

case ${1-} in
  '' | -* | *.conf) set -- redwing-server "$@" ;;
esac

case ${1##*/} in
  redwing-server | redis-server)
    umask 0077
    if [ "$(id -u)" = 0 ]; then
      # A mounted secret is often readable only by its owner on the host, and by root.
      if [ -z "${REDWING_PASSWORD-}" ] && password=$(tr -d '\r' 2>/dev/null <"${REDWING_PASSWORD_FILE-}") &&
        [ -n "$password" ]; then
        export REDWING_PASSWORD="$password" REDWING_PASSWORD_FILE=
      fi
      # A file that is mounted read-only cannot be handed over, and need not be.
      find /data -xdev ! -user redwing -exec chown --no-dereference redwing:redwing {} + || true
      set -- setpriv --reuid redwing --regid redwing --clear-groups --no-new-privs "$@"
    fi
    ;;
esac

exec "$@"
