#!/bin/bash
# Installs the agent and makes it start at boot.
#   MILL_AGENT_DEB   the agent's package
# shellcheck source=image/node/common.sh
source "${0%/*}/common.sh"

dpkg --install "$MILL_AGENT_DEB"
mapfile -t units < <(dpkg --listfiles mill-agent | grep -Eo 'mill-agent-(boot|watch)\.service$')
set_units enable "${units[@]}"
