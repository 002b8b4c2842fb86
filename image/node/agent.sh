#!/bin/bash
# Installs the agent and makes it start at boot.
#   MILL_AGENT_DEB   the agent's package
# shellcheck source=image/node/common.sh
source "${0%/*}/common.sh"

dpkg --install "$MILL_AGENT_DEB"
set_units enable mill-agent-boot.service mill-agent-watch.service
