# Installs Harbor, whose reading of tasks ours is compared with, and the reference git MCP server.
apt_install git python3-venv
conda_install python=3.12 python3.12 # Harbor's least
PYTHON=$AGENTRT_CI_CACHE/conda-python3.12/bin/python3.12 scripts/venv.sh harbor harbor==0.26.0 >/dev/null

# The server runs under bubblewrap, which shows the system's Python and no other. Its folder is
# read-only there, so it is compiled here.
mcp_git=$(PYTHON=/usr/bin/python3 scripts/venv.sh mcp-git mcp-server-git==2026.10.19)
[ -e "$mcp_git/.compiled" ] || { "$mcp_git/bin/python" -m compileall -q "$mcp_git/lib" >/dev/null && touch "$mcp_git/.compiled"; }
