#!/bin/sh
# Installs the Debian packages for venv, headless rendering and Procgen or, given `tests`, those that the tests drive.
# Without permission, it prints the command and goes on.
set -eu

packages="libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri libopengl0 libqt5core5a libqt5gui5"
if [ "${1:-}" = tests ]; then
    packages="chromium fonts-dejavu-core texlive-latex-base texlive-latex-recommended strace"
elif ! "${PYTHON:-python3}" -c "import ensurepip" 2> /dev/null; then
    packages="$packages $("${PYTHON:-python3}" -c "import sys; print('python%d.%d-venv' % sys.version_info[:2])")"
fi

if ! command -v dpkg-query > /dev/null; then
    [ "$(uname)" = Darwin ] || echo "Install your system's equivalents of these Debian packages: $packages"
    exit 0
fi

missing=""
for package in $packages; do
    dpkg-query -W -f '${Status}' "$package" 2> /dev/null | grep -q "ok installed" || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

install="apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends$missing"
if [ "$(id -u)" = 0 ]; then
    sh -c "$install" > /dev/null
elif sudo -n true 2> /dev/null; then
    sudo sh -c "$install" > /dev/null
else
    echo "Some system packages are missing. To install them, run:"
    echo "    sudo apt-get update && sudo apt-get install -y$missing"
fi
