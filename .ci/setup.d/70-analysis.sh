# The viewer is driven in a real browser, and the statistics are checked against SciPy and NumPy.
apt_install chromium fonts-liberation fonts-dejavu-core
AGENTRT_TEST_SCIPY=$(scripts/venv.sh stats numpy==2.3.4 scipy==1.16.3)/bin/python
export AGENTRT_TEST_SCIPY
